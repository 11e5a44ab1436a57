package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	_ "golang.org/x/crypto/x509roots/fallback" // for a system without CA certificates
	"golang.org/x/net/http/httpproxy"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A network is the one CA and proxy setting that every connection uses.
type network struct {
	transport *http.Transport
	dialer    net.Dialer
	proxy     func(*url.URL) (*url.URL, error)
	stall     time.Duration
}

func newNetwork(ca, proxy, noProxy string) (*network, error) {
	config := httpproxy.FromEnvironment()
	config.NoProxy = cmp.Or(noProxy, config.NoProxy)
	if proxy != "" {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		u, err := url.Parse(proxy)
		if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
			return nil, errors.New("--proxy is not a valid proxy URL: write http://HOST:PORT")
		}
		config.HTTPProxy, config.HTTPSProxy = proxy, proxy
	}
	n := &network{proxy: config.ProxyFunc(), stall: maxStall}
	n.transport = &http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return n.proxy(r.URL) },
		DialContext:            n.dialer.DialContext,
		TLSClientConfig:        &tls.Config{},
		TLSHandshakeTimeout:    2 * maxStall,
		IdleConnTimeout:        2 * time.Second, // thousands of polling machines must not each hold a connection
		MaxResponseHeaderBytes: 1 << 20,
		DisableCompression:     true, // some servers call a .tar.gz gzip-encoded
	}
	var err error
	n.transport.TLSClientConfig.RootCAs, err = ReadCA(ca)
	return n, err
}

// ReadCA returns the system's certificate authorities and those in the file that
// --ca names. Without a file it returns nil, which means the system's.
func ReadCA(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--ca: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("--ca: %w", err)
	}
	if !roots.AppendCertsFromPEM(yamldoc.Text(pem)) {
		return nil, fmt.Errorf("%s: no PEM certificate found: --ca needs a file with -----BEGIN CERTIFICATE-----", file)
	}
	return roots, nil
}

func (n *network) client(c credentials) *http.Client {
	return &http.Client{
		Transport: roundTripper{n, c},
		CheckRedirect: func(r *http.Request, via []*http.Request) error {
			r.Header.Del("Referer") // it would carry a signed link's query
			if via[len(via)-1].URL.Scheme == "https" && r.URL.Scheme != "https" {
				return problem.Failedf("the server redirects from HTTPS to %s://%s, which is not encrypted; check its configuration", r.URL.Scheme, r.URL.Host)
			}
			if len(via) >= 10 {
				return problem.Failedf("the server redirects more than 10 times; check its configuration")
			}
			return nil
		},
	}
}

// A roundTripper looks credentials up for each hop, so that no redirect can
// carry them to another server.
type roundTripper struct {
	*network
	credentials credentials
}

func (t roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if user := t.credentials.lookUp(r.URL); user != nil {
		password, _ := user.Password()
		r.SetBasicAuth(user.Username(), password)
	}
	response, err := AbortOnStall(t.transport, t.stall).RoundTrip(r)
	return response, certificateError(err, time.Now())
}

// send returns a response of status 200 or 304, or the error that its status means.
func send(ctx context.Context, client *http.Client, method, address string, header http.Header, body io.Reader) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	maps.Copy(r.Header, header)
	// Some hosts speak the git protocol only to an agent named git.
	r.Header.Set("User-Agent", "git/piezo")
	response, err := client.Do(r)
	if err != nil {
		return nil, err
	}
	code := response.StatusCode
	if code == http.StatusOK || code == http.StatusNotModified {
		return response, nil
	}
	_ = response.Body.Close()
	status := fmt.Sprintf("%d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusNotFound || code == http.StatusGone:
		return nil, notFound("not found (%s); check the URL, and that the credentials have read access", status)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		at := response.Request.URL
		if response.Request.Header.Get("Authorization") == "" {
			return nil, problem.Failedf("the server requires credentials (%s); add the line %s://USER:TOKEN@%s to the file for --git-credentials", status, at.Scheme, at.Host)
		}
		return nil, problem.Failedf("%s refused the credentials (%s); check that the token has not expired and has read access", at.Host, status)
	case code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return nil, fmt.Errorf("the server answered %s", status)
	}
	return nil, problem.Failedf("the server answered %s; check the URL and the proxy", status)
}
