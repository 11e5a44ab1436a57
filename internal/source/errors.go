package source

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"time"
	"unicode"

	"example.com/piezo/internal/text/problem"
)

// absent says that the server answered, and has no such repository, ref or
// file. It is the only error of this package that is fs.ErrNotExist.
type absent string

func (a absent) Error() string      { return string(a) }
func (absent) Is(target error) bool { return target == fs.ErrNotExist }

func absentf(format string, args ...any) error { return absent(fmt.Sprintf(format, args...)) }

// final reports whether trying again at once would change nothing.
func final(err error) bool {
	return errors.As(err, new(problem.Problem)) || errors.As(err, new(absent))
}

// lasting reports whether the fault lies in what was sent, and not in the sending.
func lasting(err error) bool {
	p, ok := errors.AsType[problem.Problem](err)
	return ok && p.Kind != problem.Failed || errors.As(err, new(absent))
}

// described turns an error into an absent or a problem that is fit to show.
func described(source string, err error) error {
	if gone, ok := errors.AsType[absent](err); ok {
		return absent(printable(source + ": " + string(gone)))
	}
	p, ok := errors.AsType[problem.Problem](err)
	if !ok {
		// A url.Error quotes the URL, with its query.
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
		p = problem.New(problem.Failed, problem.Pos{}, "%v", err)
	}
	p.Message = printable(source + ": " + p.Message)
	return p
}

// printable keeps a server's words from driving the terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == ' ' }), " ")
}

// certificateError says what to do about a certificate. It returns other errors as they are.
func certificateError(err error, now time.Time) error {
	const date = "2006-01-02 15:04 MST"
	if bad, ok := errors.AsType[x509.CertificateInvalidError](err); ok && bad.Reason == x509.Expired {
		if now.Before(bad.Cert.NotBefore) {
			return failed("the server's certificate is not valid until %s, and this machine's date is %s; set its clock or give it a time server",
				bad.Cert.NotBefore.UTC().Format(date), now.UTC().Format(date))
		}
		return failed("the server's certificate expired on %s, and this machine's date is %s; renew the certificate or set the clock",
			bad.Cert.NotAfter.UTC().Format(date), now.UTC().Format(date))
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return failed("the server's certificate is signed by an unknown authority; give that authority's certificate with --ca")
	}
	if name, ok := errors.AsType[x509.HostnameError](err); ok {
		return failed("%v; use a name that the certificate has", name)
	}
	return err
}
