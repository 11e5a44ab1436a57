package redfish

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const serviceRoot = "/redfish/v1"

// An Address says where a machine's BMC is.
type Address struct {
	Scheme string // http or https
	Host   string // with its port, if it has one
	System string // the machine's path on the BMC; empty if the BMC has only one
}

func (a Address) String() string { return a.Scheme + "://" + a.Host + a.System }

// Hostname is the host without its port.
func (a Address) Hostname() string { return (&url.URL{Host: a.Host}).Hostname() }

// metal3Scheme matches redfish, idrac-virtualmedia, ilo5-redfish+http and the like.
var (
	metal3Scheme = regexp.MustCompile(`^(?:redfish|[a-z0-9]+-(?:redfish|virtualmedia|uefihttp))(?:\+(https?))?$`)
	hostname     = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)
)

// ParseAddress reads a host, a URL, or an address as Metal3 spells it. Its errors
// do not repeat the text, which could contain a password.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		text = "[" + text + "]"
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	if strings.Contains(text, "@") {
		return Address{}, errors.New("the BMC's address contains a user name or password; remove them, and put them in the file that --netrc names")
	}
	u, err := url.Parse(text)
	if err != nil || !validHost(u) {
		return Address{}, errors.New("the BMC's address is not a host or a URL; write it as 192.0.2.10 or https://bmc1.example.com")
	}
	a := Address{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
	switch metal3 := metal3Scheme.FindStringSubmatch(u.Scheme); {
	case metal3 != nil:
		a.Scheme = cmp.Or(metal3[1], "https")
	case u.Scheme != "http" && u.Scheme != "https":
		return Address{}, fmt.Errorf("the BMC's address starts with %s://, and piezo speaks only Redfish; write https://%s", u.Scheme, u.Hostname())
	}
	// Any other path is the service root, or a page that was copied from the BMC's web interface.
	if path := strings.TrimRight(u.EscapedPath(), "/"); strings.HasPrefix(strings.ToLower(path), serviceRoot+"/systems/") {
		a.System = path
	}
	return a, nil
}

func validHost(u *url.URL) bool {
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil && u.Port() != "" {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	if err == nil {
		return ip.Is4() || strings.HasPrefix(u.Host, "[")
	}
	return hostname.MatchString(u.Hostname()) && strings.Trim(u.Hostname(), "0123456789.") != ""
}
