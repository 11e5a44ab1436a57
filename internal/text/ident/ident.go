// Package ident parses serials, UUIDs and MACs in all their spellings, and
// recognizes placeholders. Compare ids with [SerialKey], [UUIDKey] and [MACKey].
package ident

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var (
	punctuation = strings.NewReplacer(":", "", "-", "", ".", "", " ", "", "{", "", "}", "")
	shortOctets = regexp.MustCompile(`^[0-9a-f]{1,2}([:-][0-9a-f]{1,2}){5}$`)
)

// Bare drops the punctuation of a MAC or UUID.
func Bare(typed string) string { return punctuation.Replace(typed) }

func hexDigits(typed string) (string, bool) {
	digits := Bare(strings.ToLower(typed))
	return digits, strings.Trim(digits, "0123456789abcdef") == ""
}

// ParseMAC returns the bare hex digits of any usual spelling. InfiniBand has 40.
func ParseMAC(typed string) (string, bool) {
	digits, ok := hexDigits(typed)
	if lower := strings.ToLower(typed); len(digits) < 12 && shortOctets.MatchString(lower) {
		digits = ""
		for octet := range strings.FieldsFuncSeq(lower, func(r rune) bool { return r == ':' || r == '-' }) {
			digits += fmt.Sprintf("%02s", octet)
		}
	}
	return digits, ok && (len(digits) == 12 || len(digits) == 40)
}

// ParseUUID returns the bare hex digits.
func ParseUUID(typed string) (string, bool) {
	digits, ok := hexDigits(typed)
	return digits, ok && len(digits) == 32
}

// SwapUUID reverses the bytes of the first three groups, whose order differs between firmware and BMCs.
func SwapUUID(u string) string {
	return u[6:8] + u[4:6] + u[2:4] + u[0:2] + u[10:12] + u[8:10] + u[14:16] + u[12:14] + u[16:]
}

// UUIDKey returns the same key for every spelling of a UUID, in either byte
// order. The key is empty for a placeholder or for text that is not a UUID.
func UUIDKey(typed string) string {
	u, ok := ParseUUID(typed)
	if !ok {
		return ""
	}
	for _, v := range []string{u, SwapUUID(u)} {
		if Placeholder(v[:8] + "-" + v[8:12] + "-" + v[12:16] + "-" + v[16:20] + "-" + v[20:]) {
			return ""
		}
	}
	return min(u, SwapUUID(u))
}

// SerialKey is [UUIDKey] for a serial.
func SerialKey(typed string) string {
	if Placeholder(typed) {
		return ""
	}
	return strings.ToLower(strings.TrimSpace(typed))
}

// MACKey is [UUIDKey] for a MAC.
func MACKey(typed string) string {
	mac, ok := ParseMAC(typed)
	if !ok || strings.Trim(mac, "0") == "" || strings.Trim(mac, "f") == "" {
		return ""
	}
	return mac
}

// Printable removes control characters, invisible ones, broken UTF-8 and outer
// spaces from text that hardware reports.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return s
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, s))
}

var hexEscape = regexp.MustCompile(`\\x[0-9a-fA-F]{2}`)

// UdevUnescape decodes udev's escapes, such as \x20 for a space.
func UdevUnescape(s string) string {
	return hexEscape.ReplaceAllStringFunc(s, func(escape string) string {
		b, _ := hex.DecodeString(escape[2:])
		return string(b)
	})
}
