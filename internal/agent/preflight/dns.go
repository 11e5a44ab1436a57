package preflight

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"example.com/piezo/internal/host"
)

// A resolver asks the machine's DNS servers itself, so that an error can name the server.
type resolver struct {
	servers []string // each as host:port
}

// nameServers prefers NetworkManager's list. On CoreOS, /etc/resolv.conf may name only a local cache.
func nameServers(h *host.Host) (servers []string) {
	for _, file := range []string{"/run/NetworkManager/no-stub-resolv.conf", "/etc/resolv.conf"} {
		text, err := os.ReadFile(h.Path(file))
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == "nameserver" {
				servers = append(servers, net.JoinHostPort(fields[1], "53"))
			}
		}
		break
	}
	return servers
}

// lookup returns a name's addresses. Like the C library, it believes the first server that answers.
func (r resolver) lookup(ctx context.Context, name string) ([]string, error) {
	if _, err := netip.ParseAddr(name); err == nil {
		return []string{name}, nil
	}
	if len(r.servers) == 0 {
		return nil, fmt.Errorf("cannot resolve %s: this machine has no DNS server; set dns on an interface", name)
	}
	var silent []string
	for _, server := range r.servers {
		addresses, err := ask(ctx, server, name)
		if err == nil {
			return addresses, nil
		}
		server = strings.TrimSuffix(server, ":53")
		if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && dnsErr.IsNotFound {
			return nil, fmt.Errorf("the DNS server %s does not know the name %s; check the name, or add its record", server, name)
		}
		silent = append(silent, server)
	}
	return nil, fmt.Errorf("cannot resolve %s: no usable answer from the DNS server %s; check that address and the route to it", name, strings.Join(silent, " or "))
}

func ask(ctx context.Context, server, name string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	client := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}}
	// The final dot keeps out the search domains, which would be those of piezo's container.
	return client.LookupHost(ctx, strings.TrimSuffix(name, ".")+".")
}

// dial connects to the first of a host's addresses that accepts.
func (r resolver) dial(ctx context.Context, network, hostPort string) (conn net.Conn, err error) {
	name, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	addresses, err := r.lookup(ctx, name)
	for _, address := range addresses {
		dialer := net.Dialer{Timeout: tryTimeout}
		if conn, err = dialer.DialContext(ctx, network, net.JoinHostPort(address, port)); err == nil {
			break
		}
	}
	return conn, err
}
