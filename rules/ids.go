package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

var (
	idPunctuation = strings.NewReplacer(":", "", "-", "", ".", "", " ", "", "{", "", "}", "")
	shortOctets   = regexp.MustCompile(`^[0-9a-f]{1,2}([:-][0-9a-f]{1,2}){5}$`)
)

func hexDigits(typed string) (string, bool) {
	digits := idPunctuation.Replace(strings.ToLower(typed))
	return digits, strings.Trim(digits, "0123456789abcdef") == ""
}

// parseMAC returns the bare hex digits of any usual spelling. InfiniBand has 40.
func parseMAC(typed string) (string, bool) {
	digits, ok := hexDigits(typed)
	if lower := strings.ToLower(typed); len(digits) < 12 && shortOctets.MatchString(lower) {
		digits = ""
		for octet := range strings.FieldsFuncSeq(lower, func(r rune) bool { return r == ':' || r == '-' }) {
			digits += fmt.Sprintf("%02s", octet)
		}
	}
	return digits, ok && (len(digits) == 12 || len(digits) == 40)
}

func notMAC(typed string) error {
	if strings.Trim(typed, "0123456789") == "" {
		return fmt.Errorf("%s is a number, not a MAC: some tool has converted it; type it again as 52:54:00:12:34:56", quote(typed))
	}
	return fmt.Errorf("%s is no MAC; write it as 52:54:00:12:34:56", quote(typed))
}

// parseUUID returns the bare hex digits.
func parseUUID(typed string) (string, bool) {
	digits, ok := hexDigits(typed)
	return digits, ok && len(digits) == 32
}

// swapUUID reverses the bytes of the first three groups, in which firmware and BMCs differ.
func swapUUID(u string) string {
	return u[6:8] + u[4:6] + u[2:4] + u[0:2] + u[10:12] + u[8:10] + u[14:16] + u[12:14] + u[16:]
}

// UUIDKey is equal for two spellings of one UUID, in either byte order, and empty for what identifies nothing.
func UUIDKey(typed string) string {
	u, ok := parseUUID(typed)
	if !ok {
		return ""
	}
	for _, v := range []string{u, swapUUID(u)} {
		if inspect.Placeholder(v[:8] + "-" + v[8:12] + "-" + v[12:16] + "-" + v[16:20] + "-" + v[20:]) {
			return ""
		}
	}
	return min(u, swapUUID(u))
}

func serialKey(typed string) string {
	if inspect.Placeholder(typed) {
		return ""
	}
	return strings.ToLower(strings.TrimSpace(typed))
}

func macKey(typed string) string {
	mac, ok := parseMAC(typed)
	if !ok || strings.Trim(mac, "0") == "" || strings.Trim(mac, "f") == "" {
		return ""
	}
	return mac
}

// keys maps values to their keys and drops those that identify nothing.
func keys(key func(string) string, values ...string) []string {
	var keys []string
	for _, v := range values {
		if k := key(v); k != "" && !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(v string) bool { return slices.Contains(b, v) })
}

// ownMACs leaves out the BMC's port, which is alike in every server.
func ownMACs(facts *inspect.Facts) []string {
	var macs []string
	for _, nic := range facts.NICs {
		if !nic.BMC && nic.MAC != "" {
			macs = append(macs, nic.MAC)
		}
	}
	slices.Sort(macs)
	return slices.Compact(macs)
}
