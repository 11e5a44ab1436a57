package preflight

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"example.com/piezo/rules"
)

// closedPort returns a loopback address on which nothing listens.
func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// startDNS runs a server that knows only api.example.test.
func startDNS(t *testing.T) string {
	if testing.Short() {
		t.Skip("needs dnsmasq")
	}
	address := closedPort(t)
	_, port, _ := net.SplitHostPort(address)
	cmd := exec.CommandContext(t.Context(), "/usr/sbin/dnsmasq", "--no-daemon", "--conf-file=", "--no-resolv", "--no-hosts", "--bind-interfaces",
		"--listen-address=127.0.0.1", "--port="+port, "--local=/#/", "--host-record=api.example.test,127.0.0.1")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for range 600 {
		if _, err := ask(t.Context(), address, "api.example.test"); err == nil {
			return address
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("dnsmasq did not start")
	return ""
}

func TestServices(t *testing.T) {
	dns, dead := startDNS(t), closedPort(t)
	web := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(web.Close)
	byName := strings.Replace(web.Listener.Addr().String(), "127.0.0.1", "api.example.test", 1)
	target := func(address string) []rules.PreflightTarget {
		return []rules.PreflightTarget{{Address: address, Pos: rules.Pos{File: "r.yaml", Line: 3}}}
	}
	for name, c := range map[string]struct {
		checks  rules.Preflight
		servers []string
		want    string
	}{
		"a known name":                     {rules.Preflight{Resolve: target("api.example.test")}, []string{dns}, ""},
		"the second server answers":        {rules.Preflight{Resolve: target("api.example.test")}, []string{dead, dns}, ""},
		"an HTTP error under a private CA": {rules.Preflight{Reach: target("https://" + byName + "/v2/")}, []string{dns}, ""},
		"an open port":                     {rules.Preflight{Reach: target("tcp://" + byName)}, []string{dns}, ""},
		"a wrong name": {rules.Preflight{Resolve: target("apj.example.test")}, []string{dns},
			fmt.Sprintf("r.yaml:3: the DNS server %s does not know the name apj.example.test", dns)},
		"a wrong name in a URL": {rules.Preflight{Reach: target("https://apj.example.test/")}, []string{dns},
			fmt.Sprintf("cannot reach https://apj.example.test/: the DNS server %s does not know", dns)},
		"a dead DNS server": {rules.Preflight{Resolve: target("api.example.test")}, []string{dead}, "no usable answer from the DNS server " + dead},
		"no DNS server":     {rules.Preflight{Resolve: target("api.example.test")}, nil, "this machine has no DNS server"},
		"a closed port":     {rules.Preflight{Reach: target("tcp://" + dead)}, nil, "connection refused"},
		"a dead NTP server": {rules.Preflight{NTP: target(dead)}, nil, "the NTP server " + dead + " does not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			problems := checkServices(t.Context(), c.checks, resolver{c.servers})
			if got := problems.Error(); !strings.Contains(got, c.want) || (c.want == "") != (problems.ExitCode() == 0) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
