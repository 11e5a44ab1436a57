package rules

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/rules/internal/scalar"
)

// Preflight is what "piezo install" tries on the network before its first write.
type Preflight struct {
	// Network asks for the machine's own profiles to be activated in the live system first.
	Network bool
	Resolve []PreflightTarget // DNS names
	Reach   []PreflightTarget // http://, https:// and tcp:// URLs
	NTP     []PreflightTarget // names and addresses of time servers
}

// A PreflightTarget is one entry of a list under preflight.
type PreflightTarget struct {
	Address string
	Pos     Pos
}

type preflightSpec struct {
	Network *value[boolean]     `key:"network" doc:"Activate the machine's own network in the live system, and check its ports, addresses and gateways."`
	Resolve []value[lookupName] `key:"resolve" doc:"Full DNS names that must resolve."`
	Reach   []value[serviceURL] `key:"reach" doc:"URLs that must answer: http://, https:// or tcp://HOST:PORT."`
	NTP     []value[serverName] `key:"ntp" doc:"NTP servers that must give the time."`
}

type (
	serviceURL string
	serverName string
	lookupName string
)

// No top-level domain is a number, so such a name is a mistyped address.
var endsInNumber = regexp.MustCompile(`(^|\.)[0-9]+\.?$`)

// checkHost refuses a host that can never be found.
func checkHost(host string) error {
	switch _, err := netip.ParseAddr(host); {
	case err == nil:
	case endsInNumber.MatchString(host):
		return fmt.Errorf("%s is not a valid IP address, and the last part of a host name cannot be a number; an IPv4 address has four numbers from 0 to 255, without leading zeros", scalar.Quote(host))
	case strings.Contains(host, ":") || strings.Contains("."+host, ".."):
		return fmt.Errorf("%s is not a host name or an IP address", scalar.Quote(host))
	}
	return nil
}

func (lookupName) parse(s string) (lookupName, error) {
	name, err := domain("").parse(s)
	if err != nil {
		return "", err
	}
	return lookupName(name), checkHost(string(name))
}

func (serviceURL) parse(s string) (serviceURL, error) {
	// The messages leave the text out, since a URL may contain a password.
	u, err := url.Parse(strings.TrimSpace(s))
	switch {
	case err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "tcp"}, u.Scheme):
		return "", errors.New("this is not a valid URL: it must start with https://, http:// or tcp:// and name a host")
	case u.Scheme == "tcp" && u.Port() == "":
		return "", errors.New("a tcp:// URL needs a port; write tcp://HOST:PORT")
	case u.User != nil || u.RawQuery != "":
		return "", errors.New("plans show this URL, so it must not have credentials or a query; remove them, since any HTTP answer counts as reached")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return "", errors.New("the port of this URL must be a number from 1 to 65535")
	}
	return serviceURL(u.String()), checkHost(u.Hostname())
}

func (serverName) parse(s string) (serverName, error) {
	s = strings.TrimSuffix(strings.TrimSpace(s), ".")
	if _, err := netip.ParseAddr(s); err != nil && !scalar.DNSName.MatchString(s) {
		return "", fmt.Errorf("%s is not a host name or an IP address", scalar.Quote(s))
	}
	return serverName(s), checkHost(s)
}

func (r *resolver) preflight() Preflight {
	return Preflight{
		Network: bool(mergeValue(r, "preflight.network", func(l *layer) *value[boolean] { return l.Preflight.Network }).value.getOr(r, false)),
		Resolve: preflightTargets(r, func(p *preflightSpec) []value[lookupName] { return p.Resolve }),
		Reach:   preflightTargets(r, func(p *preflightSpec) []value[serviceURL] { return p.Reach }),
		NTP:     preflightTargets(r, func(p *preflightSpec) []value[serverName] { return p.NTP }),
	}
}

// preflightTargets joins the layers' lists, and keeps each address once.
func preflightTargets[T textParser[T]](r *resolver, get func(*preflightSpec) []value[T]) (targets []PreflightTarget) {
	for _, l := range r.layers {
		for _, v := range get(&l.Preflight) {
			address, ok := v.get(r)
			if ok && !slices.ContainsFunc(targets, func(t PreflightTarget) bool { return t.Address == string(address) }) {
				targets = append(targets, PreflightTarget{string(address), v.pos})
			}
		}
	}
	return targets
}
