package source_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/source"
	"example.com/piezo/rules"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, file, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func tempFile(t testing.TB, text string) string {
	return write(t, filepath.Join(t.TempDir(), "file"), text)
}

func command(t testing.TB, dir string, argv ...string) *exec.Cmd {
	if testing.Short() {
		t.Skip("needs " + argv[0])
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	return cmd
}

func run(t testing.TB, dir string, argv ...string) string {
	t.Helper()
	cmd := command(t, dir, argv...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func fleetYAML(name string, includes ...string) string {
	text := "version: 1\nname: " + name + "\n"
	if len(includes) > 0 {
		text += "include: [" + strings.Join(includes, ", ") + "]\n"
	}
	return text
}

func optional(source string) string { return fmt.Sprintf("{source: %q, optional: true}", source) }
func required(source string) string { return fmt.Sprintf("{source: %q}", source) }

// A repo is a real git repository whose fleet's name tells its commits apart.
type repo struct {
	t   testing.TB
	dir string
}

func newRepo(t testing.TB, parent, name string) repo {
	run(t, parent, "git", "init", "-q", "-b", "main", name)
	return repo{t, filepath.Join(parent, name)}
}

func (r repo) git(args ...string) string {
	r.t.Helper()
	return run(r.t, r.dir, append([]string{"git"}, args...)...)
}

func (r repo) write(name, text string) { write(r.t, filepath.Join(r.dir, name), text) }

func (r repo) commit(name string, includes ...string) string {
	r.write("fleet.yaml", fleetYAML(name, includes...))
	r.git("add", "-A")
	r.git("commit", "-q", "--allow-empty", "-m", name)
	return r.git("rev-parse", "HEAD")
}

// A site is a TLS server that logs its requests.
type site struct {
	*httptest.Server
	ca string

	mu       sync.Mutex
	requests []*http.Request
}

var testKey = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))

func newSite(t testing.TB, handler http.Handler) *site {
	return newSiteFrom(t, handler, time.Now().Add(-time.Hour))
}

// newSiteFrom has a certificate for one day. All sites share its key, so one site's CA serves for all.
func newSiteFrom(t testing.TB, handler http.Handler, notBefore time.Time) *site {
	template := &x509.Certificate{
		NotBefore: notBefore, NotAfter: notBefore.AddDate(0, 0, 1), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"git.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "test"
	root := must(x509.CreateCertificate(rand.Reader, template, template, testKey.Public(), testKey))
	leaf := *template
	leaf.IsCA, leaf.Subject.CommonName = false, "site"
	der := must(x509.CreateCertificate(rand.Reader, &leaf, template, testKey.Public(), testKey))

	s := &site{ca: tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root})))}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	s.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: testKey}}}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func (s *site) count(match func(*http.Request) bool) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if match(r) {
			n++
		}
	}
	return n
}

func anyRequest(*http.Request) bool   { return true }
func isDownload(r *http.Request) bool { return r.Method == http.MethodPost }

func httpBackend(t testing.TB, root string) http.Handler {
	return &cgi.Handler{
		Path: filepath.Join(run(t, root, "git", "--exec-path"), "git-http-backend"), Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}, Logger: log.New(io.Discard, "", 0),
	}
}

func behindPassword(password string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, given, _ := r.BasicAuth(); given != password && name != password {
			http.Error(w, "no entry for "+given, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// listen serves each connection to a loopback port, and returns its address.
func listen(t testing.TB, serve func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				serve(c)
				_ = c.Close()
			})
		}
	})
	return listener.Addr().String()
}

// inetd runs a real server in the foreground for each connection.
func inetd(t testing.TB, argv ...string) string {
	return listen(t, func(c net.Conn) {
		socket := must(c.(*net.TCPConn).File())
		defer func() { _ = socket.Close() }()
		cmd := command(t, "/", argv...)
		cmd.Stdin, cmd.Stdout = socket, socket
		_ = cmd.Run()
	})
}

func sshKey(t testing.TB, kind string) (private, public string) {
	private = filepath.Join(t.TempDir(), "key")
	run(t, "/", "ssh-keygen", "-q", "-N", "", "-t", kind, "-f", private)
	return private, string(must(os.ReadFile(private + ".pub")))
}

// sshd starts OpenSSH with two host keys, of which the options know one.
func sshd(t testing.TB) (login string, o source.Options) {
	key, _ := sshKey(t, "ed25519")
	unlisted, _ := sshKey(t, "ecdsa")
	host, hostPublic := sshKey(t, "ed25519")
	if os.Geteuid() == 0 {
		run(t, "/", "mkdir", "-p", "/run/sshd") // as root, sshd insists on it
	}
	config := tempFile(t, fmt.Sprintf("HostKey %s\nHostKey %s\nAuthorizedKeysFile %s.pub\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\nSetEnv HOME=%s\n", unlisted, host, key, t.TempDir()))
	address := inetd(t, "/usr/sbin/sshd", "-i", "-e", "-f", config)
	_, port, _ := net.SplitHostPort(address)
	known := fmt.Sprintf("[127.0.0.1]:%s,[git.test]:%[1]s,git.test %s", port, hostPublic)
	return must(user.Current()).Username + "@" + address, source.Options{SSHKey: key, KnownHosts: tempFile(t, known)}
}

func loader(t testing.TB, o source.Options) *load.Loader {
	t.Helper()
	f, err := load.New(o)
	if err != nil {
		t.Fatal(err)
	}
	f.SetRetryDelay(time.Millisecond)
	t.Cleanup(f.Close)
	return f
}

func wantFleet(t testing.TB, fleet *rules.Fleet, name, commit string) {
	t.Helper()
	if fleet.Problems.Fatal() || fleet.Name != name || fleet.Commit != commit {
		t.Errorf("%s: got fleet %q at %q, want %q at %q\n%v", fleet.Source, fleet.Name, fleet.Commit, name, commit, fleet.Problems)
	}
}

func wantRefusal(t testing.TB, fleet *rules.Fleet, code int, text string) {
	t.Helper()
	if fleet.Problems.ExitCode() != code || !strings.Contains(fleet.Problems.Error(), text) {
		t.Errorf("%s: got exit code %d and %q, want %d and %q", fleet.Source, fleet.Problems.ExitCode(), fleet.Problems.Error(), code, text)
	}
}
