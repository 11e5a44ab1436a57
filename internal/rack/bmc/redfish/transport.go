package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"example.com/piezo/internal/clock"
)

const (
	readTimeout  = 30 * time.Second
	writeTimeout = 5 * time.Minute // some BMCs download the ISO before they answer
	maxResponse  = 8 << 20
)

// A transport adds to gofish what it lacks: timeouts, retries, and limits on where credentials go.
type transport struct {
	base          *http.Transport
	ctx           context.Context
	address       Address
	host          *host
	authorization [2]string   // a header and its value
	mustFinish    atomic.Bool // logging in and out is not interrupted when ctx ends
}

// RoundTrip repeats a read while the BMC is busy. It never repeats a write.
func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != t.address.Scheme || withPort(r.URL.Scheme, r.URL.Host) != withPort(t.address.Scheme, t.address.Host) {
		return nil, fmt.Errorf("the BMC refers to another server, %s://%s; if that is right, use it as the address", r.URL.Scheme, r.URL.Host)
	}
	for attempt := 1; ; attempt++ {
		response, err := t.send(r)
		if err != nil || r.Method != http.MethodGet || attempt == 3 {
			return response, err
		}
		if status := response.StatusCode; status < 500 && status != http.StatusTooManyRequests || status == http.StatusNotImplemented {
			return response, nil
		}
		if err := clock.Sleep(t.ctx, retryAfter(response)); err != nil {
			return nil, err
		}
	}
}

func (t *transport) send(r *http.Request) (*http.Response, error) {
	ctx, timeout := t.ctx, readTimeout
	if t.mustFinish.Load() {
		ctx = context.WithoutCancel(ctx)
	} else if r.Method != http.MethodGet {
		timeout = writeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r = r.Clone(ctx)
	header, hasLogin := t.authorization[0], t.authorization[0] != ""
	if header == "Authorization" && t.host.refused.Load() {
		return nil, ErrLogin
	}
	if hasLogin {
		r.Header.Set(header, t.authorization[1])
	}
	response, err := t.base.RoundTrip(r)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponse))
		_ = response.Body.Close()
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("no answer in %v", timeout)
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusUnauthorized && header == "Authorization":
		t.host.refused.Store(true)
		return nil, ErrLogin
	case response.StatusCode == http.StatusUnauthorized && hasLogin:
		return nil, errors.New("the BMC has ended the session, perhaps because it restarted; try again")
	}
	if response.StatusCode == http.StatusMovedPermanently {
		response.StatusCode = http.StatusPermanentRedirect // after 301, net/http would turn a write into a read
	}
	// Without a Location, a new session could not be closed.
	var session link
	if response.Header.Get("X-Auth-Token") != "" && response.Header.Get("Location") == "" && json.Unmarshal(body, &session) == nil &&
		strings.HasPrefix(session.key(), link{r.URL.Path}.key()+"/") {
		response.Header.Set("Location", session.path())
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func withPort(scheme, host string) string {
	u := url.URL{Host: strings.ToLower(host)}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[scheme]))
}

// retryAfter is how long the BMC asks us to wait, within limits.
func retryAfter(response *http.Response) time.Duration {
	wait, header := time.Second, response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 16); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 100*time.Millisecond), 30*time.Second)
}
