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

// A notFoundError means that the server answered, and has no such repository, ref
// or file. It is the only error of this package that is fs.ErrNotExist.
type notFoundError string

func (e notFoundError) Error() string      { return string(e) }
func (notFoundError) Is(target error) bool { return target == fs.ErrNotExist }

func notFound(format string, args ...any) error { return notFoundError(fmt.Sprintf(format, args...)) }

// permanent reports whether an immediate retry would fail in the same way.
func permanent(err error) bool {
	return errors.As(err, new(problem.Problem)) || errors.As(err, new(notFoundError))
}

// badContent reports whether the error is in the files, and not in their transfer.
func badContent(err error) bool {
	p, ok := errors.AsType[problem.Problem](err)
	return ok && p.Kind != problem.Failed || errors.As(err, new(notFoundError))
}

// withSource prefixes an error with its source and makes it safe to print.
func withSource(source string, err error) error {
	if gone, ok := errors.AsType[notFoundError](err); ok {
		return notFoundError(printable(source + ": " + string(gone)))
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

// printable removes control characters, with which a server could control the terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == ' ' }), " ")
}

// certificateError explains a rejected certificate. It returns other errors unchanged.
func certificateError(err error, now time.Time) error {
	const date = "2006-01-02 15:04 MST"
	if bad, ok := errors.AsType[x509.CertificateInvalidError](err); ok && bad.Reason == x509.Expired {
		if now.Before(bad.Cert.NotBefore) {
			return problem.Failedf("the clock is probably wrong: the server's certificate is not valid until %s, and this machine's date is %s; set the clock in the firmware or the BMC, or let the machine reach a time server",
				bad.Cert.NotBefore.UTC().Format(date), now.UTC().Format(date))
		}
		return problem.Failedf("the server's certificate expired on %s, and this machine's date is %s; if that date is wrong, set the clock in the firmware or the BMC, and otherwise renew the certificate",
			bad.Cert.NotAfter.UTC().Format(date), now.UTC().Format(date))
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return problem.Failedf("the server's certificate is signed by an unknown authority; give that authority's certificate with --ca")
	}
	if name, ok := errors.AsType[x509.HostnameError](err); ok {
		return problem.Failedf("%v; use a name that the certificate has", name)
	}
	return err
}
