package preflight

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/beevik/ntp"
)

// reach connects to a tcp:// address, or waits for any HTTP answer. It uses no proxy, since the
// installed system does not get the proxy of the boot media.
func reach(ctx context.Context, dns resolver, target string) error {
	if err := connect(ctx, dns, target); err != nil {
		return fmt.Errorf("cannot reach %s: %w", target, err)
	}
	return nil
}

func connect(ctx context.Context, dns resolver, target string) error {
	u, err := url.Parse(target)
	if err != nil {
		return err
	}
	if u.Scheme == "tcp" {
		conn, err := dns.dial(ctx, "tcp", u.Host)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return err
	}
	transport := http.Transport{
		DialContext: dns.dial, DisableKeepAlives: true, TLSHandshakeTimeout: tryTimeout, ResponseHeaderTimeout: tryTimeout,
		// The live system lacks the CAs of the installed one. Nothing secret is sent, and the answer is not used.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// queryTime asks an NTP server for the time, and does not set the clock.
func queryTime(ctx context.Context, dns resolver, server string) error {
	response, err := ntp.QueryWithOptions(server, ntp.QueryOptions{
		Timeout: tryTimeout,
		Dialer:  func(_, address string) (net.Conn, error) { return dns.dial(ctx, "udp", address) },
	})
	if err != nil {
		return fmt.Errorf("the NTP server %s does not answer: %w", server, err)
	}
	if err := response.Validate(); err != nil {
		return fmt.Errorf("the NTP server %s answers, but its time cannot be used (%w); check that it is synchronised", server, err)
	}
	return nil
}
