package rules

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"example.com/piezo/rules/internal/scalar"
)

type (
	interfaceName   string
	linkType        string
	bondMode        string
	vlanID          int
	mtu             int
	bondOptionValue string
	domain          string
	prefix          struct{ netip.Prefix }
	address         struct{ netip.Addr }
)

const (
	ethernet = "ethernet"
	bond     = "bond"
	vlan     = "vlan"
	bridge   = "bridge"
)

func (linkType) values() []string { return []string{ethernet, bond, vlan, bridge} }
func (Method) values() []string   { return []string{"dhcp", "auto", "static", "off"} }

// The order is the kernel's, whose numbers are accepted too.
func (bondMode) values() []string {
	return []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}
}

func (linkType) parse(s string) (linkType, error) { return parseEnum[linkType](s) }
func (Method) parse(s string) (Method, error)     { return parseEnum[Method](s) }
func (vlanID) parse(s string) (vlanID, error)     { return scalar.Int[vlanID](s, 1, 4094) }
func (mtu) parse(s string) (mtu, error)           { return scalar.Int[mtu](s, 68, 65535) }

func (m bondMode) parse(s string) (bondMode, error) {
	if n, err := strconv.Atoi(s); err == nil && 0 <= n && n < len(m.values()) {
		s = m.values()[n]
	}
	return parseEnum[bondMode](s)
}

// What is valid depends on the option; see bondopt.Options.
func (bondOptionValue) parse(s string) (bondOptionValue, error) {
	return bondOptionValue(strings.TrimSpace(s)), nil
}

func (domain) parse(s string) (domain, error) {
	return parsePattern[domain](strings.TrimSuffix(s, "."), scalar.DNSName, "domain name")
}

func (prefix) parse(s string) (prefix, error) {
	p, err := netip.ParsePrefix(strings.TrimSpace(s))
	if err != nil || p.Addr().Is4In6() {
		return prefix{}, fmt.Errorf("%s is not an address with a prefix length; write it as 192.0.2.10/24 or 2001:db8::10/64", scalar.Quote(s))
	}
	return prefix{p}, nil
}

func (address) parse(s string) (address, error) {
	a, err := netip.ParseAddr(strings.TrimSpace(s))
	if err != nil || a.Zone() != "" || a.Is4In6() || a.IsUnspecified() || a.IsMulticast() {
		return address{}, fmt.Errorf("%s is not a valid host address; write it as 192.0.2.1 or 2001:db8::1, without a prefix length", scalar.Quote(s))
	}
	return address{a}, nil
}

func (interfaceName) parse(s string) (interfaceName, error) {
	if !linkName.MatchString(s) {
		return "", fmt.Errorf("%s is not a valid interface name; use at most 15 letters, digits, dots, dashes and underscores", scalar.Quote(s))
	}
	return interfaceName(s), nil
}
