package report

import (
	"net"
	"net/http"
	"testing"

	"example.com/piezo/inspect"
)

func TestReportingNeverDelaysAnInstall(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0") // accepts connections and never answers
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = mute.Close() }()
	for _, url := range []string{"", "not a URL\x7f", "http://" + mute.Addr().String()} {
		r := NewClient(url, "token", &http.Client{Transport: &http.Transport{}})
		r.Facts(&inspect.Facts{})
		for i := range 10_000 { // would take days if any of them waited
			r.Progress("writing", i/100)
		}
		r.Done()
		r.Close()
		if r != nil {
			<-r.done
		}
		if (r.Err() == nil) != (url == "") {
			t.Errorf("%q: got %v", url, r.Err())
		}
	}
}
