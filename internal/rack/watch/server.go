// Package watch is the server of "piezo watch". Reports from booting machines go
// in; a folder of records and facts, and one live page, come out. Start with
// [Open]. Nothing in a report is trusted.
package watch

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"log"
	"mime"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
)

const (
	maxReport  = 2 << 20
	maxDevices = 20_000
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
}

// Open reads what an earlier run left in dir. Without a tokenFile, it makes a
// token once and keeps it there.
func Open(dir, tokenFile string, log zerolog.Logger) (*Server, error) {
	store, err := openStore(dir, log)
	if err != nil {
		return nil, err
	}
	if tokenFile == "" {
		tokenFile = store.statePath("token")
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
	return &Server{TokenFile: tokenFile, token: token, store: store, log: log}, nil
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

// hasToken accepts the token as a bearer token or, from a browser, as the password.
func (s *Server) hasToken(r *http.Request) bool {
	_, token, ok := r.BasicAuth()
	if !ok {
		token = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 1
}

// requireViewer asks for the token unless the browser runs on this machine. It checks
// the Host header too, because any site can point its own name at 127.0.0.1.
func (s *Server) requireViewer(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		proxied := r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("Forwarded") != ""
		if local := loopback(r.RemoteAddr) && loopback(r.Host) && !proxied; !local && !s.hasToken(r) {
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

func (s *Server) receiveReport(w http.ResponseWriter, r *http.Request) {
	// Only a bearer token: a signed-in browser would send its password for any site's form.
	if _, _, basic := r.BasicAuth(); basic || !s.hasToken(r) {
		s.log.Warn().Str("from", hostOf(r.RemoteAddr)).Msg("rejected a report because its token is wrong")
		http.Error(w, "wrong token", http.StatusUnauthorized)
		return
	}
	in, err := decodeReport(json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReport)))
	if errors.As(err, new(*http.MaxBytesError)) {
		http.Error(w, "the report is larger than the limit of 2 MiB", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	machine, stateChanged, err := s.store.put(in, hostOf(r.RemoteAddr), time.Now())
	if err != nil {
		s.log.Error().Err(err).Msg("cannot save a report")
		http.Error(w, "cannot save the report", http.StatusInsufficientStorage)
		return
	}
	if stateChanged {
		s.log.Info().Str("serial", machine.Serial).Str("hostname", machine.Hostname).Str("from", machine.Address).Msg(string(machine.State))
	}
	w.WriteHeader(http.StatusNoContent)
}

func decodeReport(decoder *json.Decoder) (report.Report, error) {
	var in struct {
		report.Report
		Facts json.RawMessage `json:"facts"`
	}
	err := decoder.Decode(&in)
	if err == nil && (!report.ValidID(in.ID) || !in.State.Valid()) {
		err = errors.New("the report must have a valid id and a valid state")
	}
	// An empty object takes 3 bytes to send, and hundreds to hold and to save.
	if err == nil && bytes.Count(in.Facts, []byte("{"))+bytes.Count(in.Facts, []byte("null")) > maxDevices {
		err = errors.New("the facts list more than the limit of 20,000 devices")
	}
	if err == nil && in.Facts != nil {
		// Only save facts that "piezo check" can read.
		in.Report.Facts, err = inspect.Parse("facts", in.Facts)
	}
	return in.Report, err
}

// A listing is the answer to the page's poll.
type listing struct {
	Epoch    string    `json:"epoch"`
	Revision int       `json:"revision"`
	Now      time.Time `json:"now"`
	Machines []summary `json:"machines"`
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	since := 0
	if r.FormValue("epoch") == s.store.epoch {
		since, _ = strconv.Atoi(r.FormValue("since"))
	}
	answer := listing{Epoch: s.store.epoch, Now: time.Now().UTC()}
	answer.Machines, answer.Revision = s.store.since(since)
	sendJSON(w, answer)
}

func (s *Server) record(w http.ResponseWriter, r *http.Request) (record, bool) {
	if id := r.PathValue("id"); report.ValidID(id) {
		if found, err := s.store.read(id); err == nil {
			return found, true
		}
	}
	http.NotFound(w, r)
	return record{}, false
}

func (s *Server) detail(w http.ResponseWriter, r *http.Request) {
	if found, ok := s.record(w, r); ok {
		sendJSON(w, found)
	}
}

func (s *Server) facts(w http.ResponseWriter, r *http.Request) {
	found, ok := s.record(w, r)
	if !ok {
		return
	}
	data, err := fs.ReadFile(os.DirFS(s.store.factsPath("")), found.FactsFile)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": found.FactsFile}))
	_, _ = w.Write(data)
}

func sendJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the browser has left
}
