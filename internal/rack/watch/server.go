// Package watch is the server of "piezo watch". Reports from booting machines go
// in; a folder of records and facts, and one live page, come out. Start with
// [Open]; other commands read the folder with [ReadFolder]. Nothing in a report is trusted.
package watch

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"example.com/piezo/internal/pipeline/report"
)

//go:embed page
var page embed.FS

// A Server receives reports and shows them.
type Server struct {
	// TokenFile is where the token is kept.
	TokenFile string

	token string
	store *store
	log   zerolog.Logger
	// reading limits the total size of the reports that are in memory.
	reading *semaphore.Weighted
}

// Options are the settings of a [Server].
type Options struct {
	Dir string
	// TokenFile holds the token. If it is empty, a token is made once and kept in Dir.
	TokenFile string
	// Overdue is how long after a reboot a machine's confirmation may take.
	Overdue time.Duration
	Log     zerolog.Logger
}

// Open reads what an earlier run left in the folder.
func Open(o Options) (*Server, error) {
	store, err := openStore(folder(o.Dir), o.Overdue, o.Log)
	if err != nil {
		return nil, err
	}
	tokenFile := o.TokenFile
	if tokenFile == "" {
		tokenFile = store.state("token")
		if _, err := os.Stat(tokenFile); errors.Is(err, fs.ErrNotExist) {
			if err := os.WriteFile(tokenFile, []byte(rand.Text()+"\n"), 0o600); err != nil {
				return nil, err
			}
		}
	}
	token, err := report.ReadToken(tokenFile)
	if err != nil {
		return nil, err
	}
	return &Server{TokenFile: tokenFile, token: token, store: store, log: o.Log, reading: semaphore.NewWeighted(maxReading)}, nil
}

// Serve handles requests until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          log.New(s.log, "", 0),
	}
	// A machine sends its report again if this interrupts it.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) handler() http.Handler {
	files, _ := fs.Sub(page, "page") // fails only for a malformed name
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+report.Path, s.receiveReport)
	mux.HandleFunc("POST "+report.BootedPath+"{id}", s.receiveConfirmation)
	// A browser does not let another site send DELETE.
	mux.HandleFunc("DELETE /api/machines/{id}", s.requireViewer(s.forget))
	mux.HandleFunc("GET /api/machines", s.requireViewer(s.list))
	mux.HandleFunc("GET /api/machines/{id}", s.requireViewer(s.detail))
	mux.HandleFunc("GET /api/machines/{id}/facts", s.requireViewer(s.facts))
	mux.HandleFunc("GET /", s.requireViewer(http.FileServerFS(files).ServeHTTP))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func hasBearer(r *http.Request, token string) bool {
	return subtle.ConstantTimeCompare([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")), []byte(token)) == 1
}

func hasPassword(r *http.Request, token string) bool {
	_, password, _ := r.BasicAuth()
	return subtle.ConstantTimeCompare([]byte(password), []byte(token)) == 1
}

// requireViewer asks for the token unless the browser runs on this machine. It checks
// the Host header too, because any site can point its own name at 127.0.0.1.
func (s *Server) requireViewer(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		proxied := r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("Forwarded") != ""
		if local := loopback(r.RemoteAddr) && loopback(r.Host) && !proxied; !local && !hasBearer(r, s.token) && !hasPassword(r, s.token) {
			w.Header().Set("WWW-Authenticate", `Basic realm="piezo watch"`)
			http.Error(w, "Sign in with any user name, and use the token as the password.", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

func loopback(address string) bool {
	return hostOf(address) == "localhost" || net.ParseIP(hostOf(address)).IsLoopback()
}
