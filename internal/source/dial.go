package source

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// A conn is a connection that ends with its context, or when the server stalls.
type conn struct {
	net.Conn
	reader *stallReader
	stop   func() bool
}

func (c *conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *conn) Close() error {
	c.stop()
	return c.Conn.Close()
}

// dial connects for SSH or the git protocol. Many proxies tunnel only to port
// 443, so if the proxy refuses, it connects directly, as git does.
func (n *network) dial(ctx context.Context, address string) (*conn, error) {
	proxy, _ := n.proxy(&url.URL{Scheme: "https", Host: address})
	if proxy == nil || proxy.Scheme != "http" {
		return n.dialDirect(ctx, address)
	}
	c, viaProxy := n.tunnel(ctx, proxy, address)
	if viaProxy == nil {
		return c, nil
	}
	c, err := n.dialDirect(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("%w (and through the proxy: %v)", err, viaProxy)
	}
	return c, nil
}

func (n *network) dialDirect(ctx context.Context, address string) (*conn, error) {
	dialing, cancel := context.WithTimeout(ctx, n.stall)
	defer cancel()
	raw, err := n.dialer.DialContext(dialing, "tcp", address)
	if err != nil {
		return nil, err
	}
	abort := func() { _ = raw.Close() }
	return &conn{raw, &stallReader{Reader: raw, limit: n.stall, abort: abort}, context.AfterFunc(ctx, abort)}, nil
}

func (n *network) tunnel(ctx context.Context, proxy *url.URL, address string) (*conn, error) {
	c, err := n.dialDirect(ctx, hostPort(proxy))
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, ok := proxy.User.Password(); ok {
		request.SetBasicAuth(proxy.User.Username(), password)
		request.Header = http.Header{"Proxy-Authorization": request.Header["Authorization"]}
	}
	var response *http.Response
	if err = request.Write(c); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(io.LimitReader(singleByteReader{c}, 1<<16)), request)
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %d", response.StatusCode)
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// singleByteReader stops a buffered reader from reading past the proxy's response.
type singleByteReader struct{ io.Reader }

func (r singleByteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

var defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22", "git": "9418"}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}
