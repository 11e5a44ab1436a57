package source

import (
	"net/url"
	"strings"
	"testing"
)

func TestCredentialLookUp(t *testing.T) {
	store := must(parseCredentials("store", []byte("\uFEFF# deploy keys\r\n\r\nhttps://all:x@Git.example.com\r\nhttps://team:x@git.example.com/team/a.git\rhttps://port:x@git.example.com%3a8443\n")))
	for address, want := range map[string]string{
		"https://git.example.com:443/a.git/info/refs": "all", "https://git.example.com/team/a.git/info/refs": "team",
		"https://git.example.com/team/a/info/refs": "team", "https://git.example.com/team/ab.git/info/refs": "all",
		"https://git.example.com:8443/a": "port", "http://git.example.com/a": "", "https://git.example.com.test/a": "",
	} {
		if got := store.lookUp(must(url.Parse(address))).Username(); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
	if _, err := parseCredentials("store", []byte("\nghp_secret\n")); err == nil || !strings.HasPrefix(err.Error(), "store:2:") || strings.Contains(err.Error(), "ghp_") {
		t.Errorf("got %v", err)
	}
}
