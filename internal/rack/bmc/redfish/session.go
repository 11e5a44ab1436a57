// Package redfish talks to one machine's BMC. An address and credentials go in.
// Facts come out, and the machine can be booted from an ISO or by PXE. It follows
// the Redfish standard; vendors.go has the exceptions. Start with [Dialer.Open].
//
// gofish provides the requests, sessions and errors. The resources are declared
// in resources.go, because gofish's own cannot tell an absent value from zero.
package redfish

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stmcginnis/gofish"

	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
)

// ErrLogin means that the BMC refused the credentials. They are not sent to it again.
var ErrLogin = errors.New("the BMC refused the user name or password")

// A Dialer opens sessions. It is safe for concurrent use.
type Dialer struct {
	Netrc    Netrc
	Insecure bool           // allow plain HTTP and any certificate
	RootCAs  *x509.CertPool // nil means the system's

	hosts sync.Map // host to *host
}

// A host is one BMC, which can serve several machines.
type host struct {
	sessions          chan struct{} // an iDRAC allows only 8 sessions in all
	firstLogin        sync.Mutex    // held until a login works, so that a wrong password is tried only once
	accepted, refused atomic.Bool
}

// A Session is a connection to one machine's BMC. The caller must close it.
type Session struct {
	address   Address
	client    *gofish.APIClient
	transport *transport
	logout    string // the session's path on the BMC
	counted   bool   // it takes one of the host's sessions
	system    system
	// undoBoot takes back the next boot device. It is nil if that has not been changed.
	undoBoot func() error
}

// Allows returns an error for an address that the Dialer must not send a password to.
func (d *Dialer) Allows(a Address) error {
	if a.Scheme == "http" && !d.Insecure {
		return problem.Invalidf("%s uses plain HTTP, which would send the password unencrypted; use https, or add --insecure", a)
	}
	return nil
}

// Open logs in and reads the machine's summary. Once ctx ends, only [Session.Close] works.
func (d *Dialer) Open(ctx context.Context, a Address) (*Session, error) {
	if err := d.Allows(a); err != nil {
		return nil, err
	}
	shared, _ := d.hosts.LoadOrStore(a.Host, &host{sessions: make(chan struct{}, 4)})
	h := shared.(*host)
	credentials := d.Netrc.login(a)
	if credentials != nil {
		select {
		case h.sessions <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	s := &Session{address: a, counted: credentials != nil, transport: &transport{ctx: ctx, address: a, host: h, base: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: d.RootCAs, InsecureSkipVerify: d.Insecure},
		TLSHandshakeTimeout: 20 * time.Second,
		DisableCompression:  true, // compression can weaken an ETag
	}}}
	if err := s.start(credentials); err != nil {
		s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Session) start(credentials *login) (err error) {
	s.client, err = gofish.Connect(gofish.ClientConfig{
		Endpoint:              s.address.Scheme + "://" + s.address.Host,
		HTTPClient:            &http.Client{Transport: s.transport},
		MaxConcurrentRequests: parallelRequests,
	})
	if err != nil {
		return fmt.Errorf("cannot reach Redfish at %s: %w", s.address.Host, readable(err))
	}
	if h := s.transport.host; credentials != nil {
		h.firstLogin.Lock()
		if h.accepted.Load() {
			h.firstLogin.Unlock()
		} else {
			defer h.firstLogin.Unlock()
			defer func() { h.accepted.Store(err == nil) }()
		}
		if err := s.logIn(*credentials); err != nil {
			return err
		}
	}
	path := s.address.System
	if path == "" {
		systems, err := s.memberPaths(link{serviceRoot + "/Systems"})
		if err != nil {
			return err
		}
		if len(systems) == 0 {
			return errors.New("the BMC lists no machine")
		}
		if len(systems) > 1 {
			return problem.Unsafef("the BMC lists %d machines; add the path of one to its address: %s", len(systems), strings.Join(systems[:min(len(systems), 8)], " or "))
		}
		path = systems[0]
	}
	s.system.path = path
	return s.refresh()
}

// logIn prefers a session, and uses basic authentication on a BMC that has no sessions.
func (s *Session) logIn(l login) error {
	if s.transport.host.refused.Load() {
		return ErrLogin
	}
	s.transport.mustFinish.Store(true) // or the BMC could open a session that nobody closes
	token, err := s.client.Service.CreateSession(l.user, l.password)
	s.transport.mustFinish.Store(false)
	switch status := statusOf(err); {
	case err == nil && token.Token != "":
		s.logout, s.transport.authorization = token.Session, [2]string{"X-Auth-Token", token.Token}
	case err == nil, slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, status),
		strings.Contains(err.Error(), "no target provided"): // gofish's words for a service root without sessions
		s.transport.authorization = [2]string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(l.user+":"+l.password))}
	case mentions(readable(err), noFreeSession...):
		return errors.New("cannot log in: the BMC has no free session; close other sessions, or wait until they expire")
	case mentions(readable(err), "PasswordChangeRequired"):
		s.transport.host.refused.Store(true)
		return errors.New("cannot log in: the password must be changed before its first use; change it in the BMC's web interface")
	case slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity}, status):
		s.transport.host.refused.Store(true)
		return ErrLogin // without the BMC's message, which could repeat the password
	default:
		err = readable(err)
		if r, ok := errors.AsType[*refusal](err); ok && l.password != "" {
			r.message = strings.ReplaceAll(r.message, ident.Printable(l.password), "...")
		}
		return fmt.Errorf("cannot log in: %w", err)
	}
	return nil
}

// explain adds what to do about the errors that a flag can fix.
func (s *Session) explain(err error) error {
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case untrusted:
		return fmt.Errorf("%w; give the BMC's certificate authority with --ca, or add --insecure", err)
	case errors.Is(err, ErrLogin):
		return fmt.Errorf("%w; correct the entry for %s in the --netrc file", ErrLogin, s.address.Hostname())
	case statusOf(err) == http.StatusUnauthorized:
		return fmt.Errorf("the BMC needs a user name and password; give --netrc a file with an entry for %s", s.address.Hostname())
	}
	return err
}

// Close logs out, also after the context has ended.
func (s *Session) Close() {
	if s.logout != "" {
		s.transport.mustFinish.Store(true)
		_, _ = s.client.Delete(s.logout) // if this fails, the session expires by itself
	}
	s.transport.base.CloseIdleConnections()
	if s.counted {
		<-s.transport.host.sessions
	}
}

// refresh reads the machine's summary again.
func (s *Session) refresh() error {
	fresh, err := get[system](s, link{s.system.path})
	if err == nil {
		s.system = fresh
	}
	return err
}
