package source_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"example.com/piezo/internal/source"
)

func TestCredentialsWorkAndNeverShow(t *testing.T) {
	const secret = "s3cr/t@x"
	root := t.TempDir()
	commit := newRepo(t, root, "fleet.git").commit("dc1")
	s := newSite(t, behindPassword(secret, httpBackend(t, root)))
	host := strings.TrimPrefix(s.URL, "https://")
	store := filepath.Join(t.TempDir(), "store")
	save := command(t, root, "git", "credential-store", "--file", store, "store")
	save.Stdin = strings.NewReader("protocol=https\nhost=" + host + "\nusername=deploy\npassword=" + secret + "\n")
	if err := save.Run(); err != nil {
		t.Fatal(err)
	}

	var shown strings.Builder
	load := func(credentials, from string, ok bool) {
		t.Helper()
		fleet := loader(t, source.Options{CA: s.ca, Credentials: credentials, Log: zerolog.New(&shown)}).Load(t.Context(), from)
		if ok {
			wantFleet(t, fleet, "dc1", commit)
		} else if !fleet.Problems.Fatal() {
			t.Errorf("%s loads", from)
		}
		fmt.Fprintln(&shown, fleet.Source, fleet.Problems)
	}
	escaped := url.QueryEscape(secret)
	load(store, s.URL+"/fleet.git", true)
	load(store, "https://deploy@"+host+"/fleet.git", true)
	load("", "https://deploy:"+escaped+"@"+host+"/fleet.git", true)
	load("", "https://"+escaped+"@"+host+"/fleet.git", true)
	load("", "https://deploy:"+secret+"@"+host+"/fleet.git", false)
	load("", "https://deploy:s3cr-wrong@"+host+"/fleet.git", false)
	load("", "https://deploy:"+escaped+"@"+host+"/none.git", false)
	for _, include := range []string{"https://deploy:s3cr-wrong@" + host + "/fleet.git", "https://" + escaped + "@" + host + "/none.git"} {
		load("", filepath.Dir(write(t, t.TempDir()+"/fleet.yaml", fleetYAML("own", required(include)))), false)
	}
	s.Close()
	load("", "https://deploy:s3cr@"+host+"/fleet.tar.gz?signature=s3cr", false)
	if strings.Contains(shown.String(), "s3cr") {
		t.Errorf("a credential shows:\n%s", &shown)
	}
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	root := t.TempDir()
	other := newSite(t, httpBackend(t, root))
	teamCommit := newRepo(t, root, "team.git").commit("team")
	commit := newRepo(t, root, "fleet.git").commit("dc1", required(other.URL+"/team.git"))
	mux := http.NewServeMux()
	mux.Handle("/", httpBackend(t, root))
	mux.Handle("/moved.git/", http.RedirectHandler(other.URL+"/team.git/info/refs?service=git-upload-pack", http.StatusFound))
	mux.Handle("/moved.tar.gz", http.RedirectHandler(other.URL+"/none.tar.gz", http.StatusFound))
	mux.Handle("/down.tar.gz", http.RedirectHandler(strings.Replace(other.URL, "https", "http", 1), http.StatusFound))
	s := newSite(t, behindPassword("secret", mux))
	withSecret := strings.Replace(s.URL, "://", "://a:secret@", 1)

	for base, store := range map[string]string{s.URL: withSecret, withSecret: ""} {
		f := loader(t, source.Options{CA: s.ca, Credentials: tempFile(t, store)})
		wantFleet(t, f.Load(t.Context(), base+"/fleet.git"), "dc1", commit)
		wantFleet(t, f.Load(t.Context(), base+"/moved.git"), "team", teamCommit)
		wantRefusal(t, f.Load(t.Context(), base+"/moved.tar.gz?key=secret"), 1, "404")
		wantRefusal(t, f.Load(t.Context(), base+"/down.tar.gz"), 1, "redirects from HTTPS")
		_ = must(f.Client().Get(other.URL)).Body.Close()
	}
	if n := other.count(func(r *http.Request) bool { return r.Header.Get("Authorization")+r.Referer() != "" }); n > 0 {
		t.Errorf("%d requests took a credential to another server", n)
	}
}

func TestCertificateErrorsSayWhatToDo(t *testing.T) {
	for start, text := range map[int]string{48: "is not valid until", -48: "expired on"} {
		s := newSiteFrom(t, nil, time.Now().Add(time.Duration(start)*time.Hour))
		fleet := loader(t, source.Options{CA: s.ca}).Load(t.Context(), s.URL+"/fleet.git")
		wantRefusal(t, fleet, 1, text)
		wantRefusal(t, fleet, 1, "this machine's date is 2")
	}
	wantRefusal(t, loader(t, source.Options{}).Load(t.Context(), newSite(t, nil).URL+"/fleet.git"), 1, "--ca")
}

// Only the proxy knows where git.test is.
func TestEveryConnectionUsesTheProxy(t *testing.T) {
	root := t.TempDir()
	r := newRepo(t, root, "fleet.git")
	commit := r.commit("dc1")
	s := newSite(t, httpBackend(t, root))
	login, options := sshd(t)
	name, sshAddress, _ := strings.Cut(login, "@")
	routes := map[string]string{"git.test:443": s.Listener.Addr().String(), "git.test:22": sshAddress}
	options.CA, options.NoProxy = s.ca, "other.test"
	options.Proxy = "http://a:b@" + listen(t, func(c net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(c))
		if err != nil || request.Header.Get("Proxy-Authorization") != "Basic YTpi" {
			t.Errorf("the proxy got %v, %v", request, err)
			return
		}
		server := must(net.Dial("tcp", routes[request.Host]))
		_, _ = fmt.Fprint(c, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, c)
			_ = server.Close()
		}()
		_, _ = io.Copy(c, server)
	})
	f := loader(t, options)
	wantFleet(t, f.Load(t.Context(), "https://git.test/fleet.git"), "dc1", commit)
	wantFleet(t, f.Load(t.Context(), name+"@git.test:"+r.dir+"#main"), "dc1", commit)
	_ = must(f.Client().Get("https://git.test/os.raw.xz")).Body.Close()
	if proxy, _ := f.ProxyFor(must(url.Parse("https://other.test"))); proxy != nil {
		t.Error("NoProxy is ignored")
	}
}

func TestBusyServerIsTriedAgain(t *testing.T) {
	data := archive(entry{name: "fleet.yaml", text: fleetYAML("dc1")})
	var calls atomic.Int32
	s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
			_, _ = w.Write(data[:len(data)/2])
		default:
			_, _ = w.Write(data)
		}
	}))
	wantFleet(t, loader(t, source.Options{CA: s.ca}).Load(t.Context(), s.URL+"/a.tar.gz"), "dc1", "")
}

func TestServersThatStallOrDrip(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	drip := func(w io.Writer, flush func(), start string) {
		for text := start; ; text = "x" {
			if _, err := io.WriteString(w, text); err != nil {
				return
			}
			flush()
			time.Sleep(20 * time.Millisecond)
		}
	}
	mute := listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })
	slow := listen(t, func(c net.Conn) { drip(c, func() {}, "fff0") })
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		start := "fff0"
		if source.Tarball(r.URL.Path) {
			start = "\x1f\x8b\x08\x08" // a gzip header with a name that never ends
		}
		drip(w, w.(http.Flusher).Flush, start)
	}))
	defer web.Close()
	f := loader(t, source.Options{})
	f.SetStallLimit(200 * time.Millisecond)
	for _, source := range []string{
		"https://" + mute + "/a.git", "http://" + mute + "/a.tar.gz", "ssh://" + mute + "/a.git", "git://" + mute + "/a.git",
		"ssh://" + slow + "/a.git", "git://" + slow + "/a.git", web.URL + "/a.git", web.URL + "/a.tar.gz",
	} {
		wantRefusal(t, f.Load(t.Context(), source), 1, "the server stalled")
	}
	f.Close()
}

func TestBadOptionsNameTheirFile(t *testing.T) {
	junk := tempFile(t, "junk\n")
	for _, o := range []source.Options{{CA: junk}, {Credentials: junk}, {SSHKey: junk}, {KnownHosts: junk}, {TrustKeys: []string{junk}}, {TrustKeys: []string{os.DevNull, junk}}} {
		if _, err := source.New(o); err == nil || !strings.Contains(err.Error(), junk) && !strings.Contains(err.Error(), os.DevNull) {
			t.Errorf("%+v: got %v", o, err)
		}
	}
	if _, err := source.New(source.Options{Proxy: "http://a:sec/ret@proxy"}); err == nil || strings.Contains(err.Error(), "sec") {
		t.Errorf("got %v", err)
	}
}
