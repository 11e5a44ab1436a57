package osimage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/piezo/install/internal/installtest"
)

func TestDownload(t *testing.T) {
	defer func(stall, delay time.Duration) { stallTimeout, retryDelay = stall, delay }(stallTimeout, retryDelay)
	retryDelay = time.Millisecond
	body := strings.Repeat("x", 3*blockSize)
	type handler func(w http.ResponseWriter, r *http.Request, try int32)
	send := func(w http.ResponseWriter, text string) bool {
		_, err := fmt.Fprint(w, text)
		w.(http.Flusher).Flush()
		return err == nil
	}
	for _, c := range []struct {
		name, err string
		tries     int32 // 0 for any number
		serve     handler
	}{
		{"at once", "", 1, func(w http.ResponseWriter, _ *http.Request, _ int32) { send(w, body) }},
		{"after an outage and a broken transfer", "", 3, func(w http.ResponseWriter, _ *http.Request, try int32) {
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
			if try == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			send(w, body[:int(try)*blockSize])
		}},
		{"absent", "404", 1, func(w http.ResponseWriter, r *http.Request, _ int32) { http.NotFound(w, r) }},
		{"too large", "larger than", 1, func(w http.ResponseWriter, _ *http.Request, _ int32) { w.Header().Set("Content-Length", "99999999") }},
		{"endless", "larger than", 1, func(w http.ResponseWriter, _ *http.Request, _ int32) {
			for send(w, body) {
			}
		}},
		{"silent", "stalled", 0, func(_ http.ResponseWriter, r *http.Request, _ int32) { <-r.Context().Done() }},
		{"trickling", "stalled", 0, func(w http.ResponseWriter, _ *http.Request, _ int32) {
			for send(w, "x") {
				time.Sleep(5 * time.Millisecond)
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if stallTimeout = time.Minute; c.err == "stalled" {
				stallTimeout = 50 * time.Millisecond
			}
			var tries atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, tries.Add(1)) }))
			defer server.Close()
			from, err := url.Parse(server.URL + "/os.raw?token=SECRET")
			installtest.Check(t, err)
			r := testChecker(t)
			err = r.download(t.Context(), from, r.host.Path(downloadedFile), 1<<20, func(int) {})
			installtest.WantError(t, err, c.err)
			if c.tries != 0 && tries.Load() != c.tries {
				t.Errorf("%d requests, want %d", tries.Load(), c.tries)
			}
			if got, _ := os.ReadFile(r.host.Path(downloadedFile)); err == nil && string(got) != body {
				t.Errorf("saved %d bytes", len(got))
			}
			if strings.Contains(fmt.Sprint(err), "SECRET") {
				t.Errorf("the token shows in %v", err)
			}
		})
	}
}
