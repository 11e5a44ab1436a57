package main

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/source"
)

func TestWatchTakesReportsOverTLS(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	donor := httptest.NewTLSServer(http.NotFoundHandler()) // of a certificate for 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	t.Chdir(t.TempDir())
	check(errors.Join(err,
		os.WriteFile("watch.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600),
		os.WriteFile("watch.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)))

	server := exec.CommandContext(t.Context(), "piezo", "watch", "--listen", "127.0.0.1:0", "--tls-cert", "watch.crt", "--tls-key", "watch.key")
	stdout, err := server.StdoutPipe()
	check(errors.Join(err, server.Start()))
	words := bufio.NewScanner(stdout)
	words.Split(bufio.ScanWords)
	var said []string // page URL token FILE
	for len(said) < 4 && words.Scan() {
		said = append(said, words.Text())
	}
	if len(said) < 4 || !strings.HasPrefix(said[1], "https://") {
		t.Fatalf("it said %q", said)
	}
	token, err := report.ReadToken(said[3])
	check(err)
	fetcher, err := load.New(source.Options{CA: "watch.crt"})
	check(err)
	defer fetcher.Close()

	page, err := fetcher.Client().Get(said[1])
	check(err)
	html, err := io.ReadAll(page.Body)
	check(errors.Join(err, page.Body.Close()))
	if !strings.Contains(string(html), "<title>piezo watch") {
		t.Errorf("the page is %q", html)
	}
	reporter := report.NewClient(said[1], token, fetcher.Client())
	reporter.Facts(&inspect.Facts{Version: inspect.Version, System: inspect.System{Serial: "7XK2P93"}})
	reporter.Close()
	check(errors.Join(reporter.Err(), server.Process.Signal(os.Interrupt), server.Wait()))
	_, err = inspect.ReadFile(filepath.Join("piezo-watch", "facts", "7xk2p93.json"))
	check(err)
}
