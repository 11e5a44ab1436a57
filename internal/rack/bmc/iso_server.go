package bmc

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/internal/text/problem"
)

// An isoServer serves one file to BMCs, which read it in ranges all through an
// install. The ISO contains credentials, so its path cannot be guessed.
type isoServer struct {
	file     *os.File
	info     os.FileInfo
	path     string
	base     string // --url
	address  *net.TCPAddr
	server   *http.Server
	lastRead atomic.Int64 // Unix nanoseconds
}

func serveISO(name, listen, base string) (*isoServer, error) {
	info, err := os.Stat(name)
	if err == nil && (!info.Mode().IsRegular() || info.Size() == 0) {
		err = errors.New("it is empty, or not a regular file")
	}
	s := &isoServer{info: info, path: "/" + strings.ToLower(rand.Text()) + "/piezo.iso", base: strings.TrimRight(base, "/")}
	if err == nil {
		s.file, err = os.Open(name)
	}
	if err != nil {
		return nil, problem.Invalidf(`--iso %s: %v; give a file from "piezo live iso", or a URL`, name, problem.Cause(err))
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		_ = s.file.Close()
		return nil, problem.Invalidf("--listen %s: %v; give a free HOST:PORT or :PORT", listen, err)
	}
	s.address, s.server = listener.Addr().(*net.TCPAddr), &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go s.server.Serve(listener) //nolint:errcheck // it ends with close
	return s, nil
}

func (s *isoServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A proxy behind --url may pass on a prefix of its own.
	tail := r.URL.Path[max(0, len(r.URL.Path)-len(s.path)):]
	if subtle.ConstantTimeCompare([]byte(tail), []byte(s.path)) != 1 {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", s.info.ModTime(), io.NewSectionReader(s, 0, s.info.Size()))
}

// ReadAt notes the time of each read.
func (s *isoServer) ReadAt(p []byte, offset int64) (int, error) {
	s.lastRead.Store(time.Now().UnixNano())
	return s.file.ReadAt(p, offset)
}

func (s *isoServer) idleFor() time.Duration { return time.Since(time.Unix(0, s.lastRead.Load())) }

// url is where a BMC finds the ISO. By default its host is this machine's address on the route to that BMC.
func (s *isoServer) url(bmc redfish.Address) (string, error) {
	if s.base != "" {
		return s.base + s.path, nil
	}
	ip := s.address.IP
	if ip.IsUnspecified() {
		route, err := net.Dial("udp", net.JoinHostPort(bmc.Hostname(), "443")) // sends nothing
		if err != nil {
			return "", errors.New("cannot tell at which address the BMC reaches this machine; give --url")
		}
		defer route.Close() //nolint:errcheck // never used
		ip = route.LocalAddr().(*net.UDPAddr).IP
	}
	return "http://" + net.JoinHostPort(ip.String(), strconv.Itoa(s.address.Port)) + s.path, nil
}

func (s *isoServer) close() {
	_ = s.server.Close()
	_ = s.file.Close()
}
