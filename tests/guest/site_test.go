package guest

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"example.com/piezo/tests/lab"
)

const (
	siteHost = "servers.lab.test"
	// Each of the site's credentials holds this, so that one search finds any.
	siteSecret = "hunter2"
)

// A site is a network of its own with a real registry and a real git server.
// Both want credentials, and have a certificate from a private CA.
type site struct {
	t   *testing.T
	net *lab.Net
	dir string // where commands run, with the CA, the credentials and the fleet
	env []string
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, net: lab.NewNet(t), dir: t.TempDir()}
	s.env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Lab", "GIT_AUTHOR_EMAIL=lab@example.com", "GIT_COMMITTER_NAME=Lab", "GIT_COMMITTER_EMAIL=lab@example.com",
		"CONTAINERS_STORAGE_CONF="+s.path("storage.conf"), "NO_PROXY=*", "no_proxy=*", "ROOT="+lab.Root(t))
	s.write("storage.conf", fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = %q\nrunroot = %q\n", s.path("images"), s.path("run")))
	hash, err := bcrypt.GenerateFromPassword([]byte("registry-"+siteSecret), bcrypt.MinCost)
	s.check(err)
	s.write("htpasswd", "lab:"+string(hash)+"\n")
	s.write("auth.json", fmt.Sprintf(`{"auths": {"%s:5000": {"auth": %q}}}`, siteHost, registryAuth))
	s.write("git-credentials", "https://lab:git-"+siteSecret+"@"+siteHost+"\n")
	s.write("registry.yml", fmt.Sprintf(`{version: 0.1, log: {level: warn}, storage: {filesystem: {rootdirectory: %q}},
  http: {addr: ":5000", tls: {certificate: %q, key: %q}}, auth: {htpasswd: {realm: lab, path: %q}}}`,
		s.path("registry"), s.path("server.crt"), s.path("server.key"), s.path("htpasswd")))
	s.sh(`key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
		openssl req -x509 $key -subj /CN=Lab -keyout ca.key -out ca.crt
		openssl req -x509 $key -subj /CN=servers -CA ca.crt -CAkey ca.key -keyout server.key -out server.crt \
			-addext subjectAltName=DNS:` + siteHost + `,IP:10.0.2.2,IP:127.0.0.1 -addext basicConstraints=CA:FALSE
		mkdir www
		git init -q -b main fleet
		git init -q -b main --bare fleet.git`)
	return s
}

var registryAuth = base64.StdEncoding.EncodeToString([]byte("lab:registry-" + siteSecret))

// in returns the same site for a subtest, so that an error fails that subtest.
func (s *site) in(t *testing.T) *site {
	sub := *s
	sub.t = t
	return &sub
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) write(name, text string) {
	s.t.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.check(os.WriteFile(s.path(name), []byte(text), 0o644))
}

// sh runs a script in the site's folder and returns its output.
func (s *site) sh(script string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("bash", append([]string{"-euo", "pipefail", "-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// buildImage runs "make image" into the site's own store, and puts the binary
// from inside that image on the site's PATH, beside coreos-installer.
func (s *site) buildImage() {
	s.t.Helper()
	s.sh(`"$ROOT/scripts/image"
		mkdir bin
		cp "$(buildah mount "$(buildah from localhost/piezo)")/usr/bin/piezo" "$1" bin`, lab.File(s.t, "coreos-installer"))
	s.env = append(s.env, "PATH="+s.path("bin")+":"+os.Getenv("PATH"))
}

// useBinary puts the piezo under test on the site's PATH, beside coreos-installer.
func (s *site) useBinary() {
	s.t.Helper()
	s.sh(`mkdir bin; cp "$@" bin`, lab.Piezo(s.t), lab.File(s.t, "coreos-installer"))
	s.env = append(s.env, "PATH="+s.path("bin")+":"+os.Getenv("PATH"))
}

// push commits the fleet's folder to the git server, and returns the commit.
func (s *site) push(message string) string {
	s.t.Helper()
	return s.sh(`cd fleet; git add -A; git commit -qm "$1"; git push -q ../fleet.git main; git rev-parse HEAD`, message)
}

// pushImage puts piezo's image into the registry, which it leaves stopped, and returns its digest.
func (s *site) pushImage() string {
	s.t.Helper()
	defer s.startRegistry()()
	cmd := s.net.Command("skopeo", "copy", "--dest-tls-verify=false", "--dest-creds=lab:registry-"+siteSecret,
		"--digestfile=digest", "containers-storage:localhost/piezo", "docker://127.0.0.1:5000/piezo:1")
	return s.sh(`"$@" >&2; cat digest`, cmd.Args...)
}

func (s *site) startRegistry() (stop func()) {
	s.t.Helper()
	stop = s.net.Start("docker-registry", "serve", s.path("registry.yml"))
	s.awaitPort("5000")
	return stop
}

func (s *site) awaitPort(port string) {
	s.t.Helper()
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		conn, err := s.net.Dial(context.Background(), "tcp", "127.0.0.1:"+port)
		if err == nil {
			s.check(conn.Close())
			return
		}
		if time.Since(start) > time.Minute {
			s.t.Fatal(err)
		}
	}
}

func (s *site) serve(port string, handler http.Handler) (stop func()) {
	s.t.Helper()
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	listener := s.net.Listen(":" + port)
	if port == "443" {
		go func() { _ = server.ServeTLS(listener, s.path("server.crt"), s.path("server.key")) }()
	} else {
		go func() { _ = server.Serve(listener) }()
	}
	stop = func() { _ = server.Close() }
	s.t.Cleanup(stop)
	return stop
}

// startGit serves fleet.git through git's own backend, and the folder www, over HTTPS.
func (s *site) startGit() (stop func()) {
	s.t.Helper()
	backend := &cgi.Handler{
		Path: filepath.Join(s.sh("git --exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(s.path("www"))))
	mux.HandleFunc("/fleet.git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "git-"+siteSecret {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	return s.serve("443", mux)
}

// startProxy runs a real proxy that wants a password, and returns its URL. It
// alone knows the servers' name, so nothing reaches them past it.
func (s *site) startProxy() string {
	s.t.Helper()
	s.write("hosts", "127.0.0.1 "+siteHost+"\n")
	s.write("tinyproxy.conf", "Port 3128\nListen 127.0.0.1\nTimeout 600\nBasicAuth lab proxy-"+siteSecret+"\n")
	s.net.Start("unshare", "--mount", "sh", "-ec", `mount --bind "$0"/hosts /etc/hosts; exec tinyproxy -d -c "$0"/tinyproxy.conf`, s.dir)
	s.awaitPort("3128")
	return "http://lab:proxy-" + siteSecret + "@10.0.2.2:3128"
}

// startPXE offers DHCP, DNS and www/boot.ipxe on a tap device, and returns that as a QEMU netdev.
func (s *site) startPXE() string {
	s.t.Helper()
	s.net.Run("sh", "-ec", "ip tuntap add tap0 mode tap; ip address add 10.0.2.2/24 dev tap0; ip link set tap0 up")
	s.net.Start("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--leasefile-ro", "--no-resolv", "--no-hosts", "--no-ping",
		"--dhcp-range=10.0.2.15,10.0.2.99", "--local=/test/", "--host-record="+siteHost+",10.0.2.2", "--dhcp-boot=http://10.0.2.2/boot.ipxe")
	s.serve("80", http.FileServer(http.Dir(s.path("www"))))
	return "tap,ifname=tap0,script=no,downscript=no"
}
