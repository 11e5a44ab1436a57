package inspect

import (
	"cmp"
	"strings"
)

const byPath = "/dev/disk/by-path/"

// CompareDisks orders disks by where they are plugged in, bay 2 before bay 10.
// The kernel's name decides only between disks that nothing else tells apart.
func CompareDisks(a, b Disk) int {
	if c := compareNatural(a.place(), b.place()); c != 0 {
		return c
	}
	return cmp.Or(compareNatural(a.stablePath(), b.stablePath()), compareNatural(a.Serial, b.Serial), compareNatural(a.WWN, b.WWN),
		cmp.Compare(a.Size, b.Size), compareNatural(a.Model, b.Model), compareNatural(a.Transport, b.Transport), compareNatural(a.Name, b.Name))
}

func (d *Disk) place() string {
	if d.Location != "" {
		return d.Location
	}
	place := ""
	for _, link := range d.Links {
		if p, ok := strings.CutPrefix(link, byPath); ok && compareNatural(p, place) < 0 {
			place = p
		}
	}
	if p, ok := strings.CutPrefix(d.Path, byPath); ok && place == "" {
		return p
	}
	return place
}

func (d *Disk) stablePath() string {
	if d.Path == "/dev/"+d.Name {
		return ""
	}
	return d.Path
}

// CompareNICs orders ports by PCI address, then by permanent MAC, which counts
// up along the ports of one card.
func CompareNICs(a, b NIC) int {
	return cmp.Or(emptyLast(a.PCI, b.PCI), cmp.Compare(a.PCI, b.PCI), emptyLast(a.MAC, b.MAC), cmp.Compare(a.MAC, b.MAC),
		cmp.Compare(a.Driver, b.Driver), compareNatural(a.Name, b.Name))
}

func emptyLast(a, b string) int { return cmp.Compare(min(len(b), 1), min(len(a), 1)) }

// compareNatural compares text with its numbers by value, and puts empty text last.
func compareNatural(a, b string) int {
	if c := emptyLast(a, b); c != 0 || a == b {
		return c
	}
	// No token contains a dash, so an equal start can be skipped up to one.
	start := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == '-' {
			start = i
		}
	}
	for x, y := a[start:], b[start:]; x != "" || y != ""; {
		var p, q string
		p, x = nextToken(x)
		q, y = nextToken(y)
		if p != "" && q != "" && isDigit(p[0]) && isDigit(q[0]) {
			if c := cmp.Compare(len(p), len(q)); c != 0 {
				return c
			}
		}
		if c := cmp.Compare(p, q); c != 0 {
			return c
		}
	}
	return cmp.Compare(a, b)
}

// nextToken cuts off a PCI address, a 0x number, a decimal number or one byte.
// Hex is taken whole, or bus 3b would come before bus 18.
func nextToken(s string) (token, rest string) {
	const hex = "0123456789abcdef"
	n := min(1, len(s))
	switch {
	case len(s) >= 12 && isDigit(s[0]) && isPCIAddress(s[:12]):
		n = 12
	case strings.HasPrefix(s, "0x"):
		n = len(s) - len(strings.TrimLeft(s[2:], hex))
	case n > 0 && isDigit(s[0]):
		for n < len(s) && isDigit(s[n]) {
			n++
		}
	}
	return s[:n], s[n:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isPCIAddress reports whether s is shaped like 0000:3b:00.1. Behind Intel VMD the domain is longer.
func isPCIAddress(s string) bool {
	n := len(s)
	return n >= 12 && s[n-2] == '.' && s[n-5] == ':' && s[n-8] == ':' && strings.Trim(s, "0123456789abcdef:.") == ""
}
