package rules

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// quote shows a user's text in a message: escaped, and cut where it is long.
func quote(text string) string {
	if len(text) > 80 {
		return fmt.Sprintf("%.77q...", text)
	}
	return strconv.Quote(text)
}

// An enum is a scalar with a few fixed values.
type enum interface{ values() []string }

func parseEnum[T interface {
	~string
	enum
}](typed string) (T, error) {
	val := T(strings.ToLower(strings.TrimSpace(typed)))
	if !slices.Contains(val.values(), string(val)) {
		return "", fmt.Errorf("%s is not allowed here; %s", quote(typed), problem.Suggest(string(val), val.values()))
	}
	return val, nil
}

func parsePattern[T ~string](typed string, re *regexp.Regexp, want string) (T, error) {
	if typed = strings.TrimSpace(typed); !re.MatchString(typed) {
		return "", fmt.Errorf("%s is no %s", quote(typed), want)
	}
	return T(typed), nil
}

func parseInt[T ~int](typed string, low, high int) (T, error) {
	// A spreadsheet's number column may save 2 as 2.0.
	digits := strings.TrimSpace(typed)
	for _, zero := range []string{".0", ".00"} {
		digits = strings.TrimSuffix(digits, zero)
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%s is no whole number from %d to %d", quote(typed), low, high)
	}
	return T(n), nil
}

type (
	unlisted   string
	permission string
	pick       string
	after      string
)

const (
	mayErase      permission = "erase"
	mayUnprotect  permission = "protect"
	mayTakeOver   permission = "take_over"
	mayReinstall  permission = "generation"
	allowUnlisted unlisted   = "allow"
)

func (unlisted) values() []string   { return []string{"refuse", "allow"} }
func (permission) values() []string { return []string{"erase", "protect", "take_over", "generation"} }
func (pick) values() []string       { return []string{"smallest", "largest", "first"} }
func (after) values() []string      { return []string{"reboot", "poweroff", "stay"} }
func (Erase) values() []string      { return []string{"never", "own", "coreos", "any"} }

func (unlisted) parse(s string) (unlisted, error)     { return parseEnum[unlisted](s) }
func (permission) parse(s string) (permission, error) { return parseEnum[permission](keyName(s)) }
func (pick) parse(s string) (pick, error)             { return parseEnum[pick](s) }
func (after) parse(s string) (after, error)           { return parseEnum[after](s) }
func (Erase) parse(s string) (Erase, error)           { return parseEnum[Erase](s) }

type (
	whole         int
	generation    int
	formatVersion int
)

const maxWhole = 1<<31 - 1

func (whole) parse(s string) (whole, error)           { return parseInt[whole](s, 0, maxWhole) }
func (generation) parse(s string) (generation, error) { return parseInt[generation](s, 1, maxWhole) }

func (formatVersion) parse(s string) (formatVersion, error) {
	version, err := parseInt[formatVersion](s, 1, 1)
	if err != nil {
		return 0, fmt.Errorf("this piezo reads fleets of version 1, not %s; use a newer piezo", quote(s))
	}
	return version, nil
}

type flag bool

func (flag) parse(s string) (flag, error) {
	if on, ok := yamldoc.Bool(s); ok {
		return flag(on), nil
	}
	return false, fmt.Errorf("%s is neither true nor false", quote(s))
}

type (
	text          string
	name          string
	hostname      string
	labelText     string
	karg          string
	console       string
	partitionGlob string
	digest        string
)

const dnsLabel = `[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?`

var (
	namePattern    = regexp.MustCompile(`^[\pL\pN][\pL\pN_.+ -]*$`)
	hostPattern    = regexp.MustCompile(`^` + dnsLabel + `(\.` + dnsLabel + `)*$`)
	labelPattern   = regexp.MustCompile(`^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$`)
	kargPattern    = regexp.MustCompile(`^[!#%&(-\[\]-_a-~]+$`) // GRUB would expand $ and strip quotes
	consolePattern = regexp.MustCompile(`^(tty0|hvc0|ttysclp0|(ttyS|ttyAMA)\d{1,2}(,\d{1,7}([noe][5-8]?)?)?)$`)
	partPattern    = regexp.MustCompile(`^[^,\pC]+$`) // the installer splits on commas
	digestPattern  = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (text) parse(s string) (text, error) { return text(s), nil }

func (name) parse(s string) (name, error) {
	// Not in the pattern, where each repeat would hold its own copy of Unicode's letters.
	if len([]rune(s)) > 100 {
		return "", fmt.Errorf("%s is too long for a name; use at most 100 characters", quote(s))
	}
	return parsePattern[name](s, namePattern, "name; use letters, digits, dots, dashes and underscores")
}

func (hostname) parse(s string) (hostname, error) {
	host, err := parsePattern[hostname](s, hostPattern, "hostname; use letters, digits, and dashes or dots between them")
	switch first, _, _ := strings.Cut(string(host), "."); {
	case len(host) > 64:
		return "", fmt.Errorf("the hostname %s has more than the kernel's 64 characters; shorten it", quote(s))
	case strings.EqualFold(first, "localhost"):
		return "", errors.New("localhost names every machine; choose another hostname")
	}
	return host, err
}

func (labelText) parse(s string) (labelText, error) {
	return parsePattern[labelText](s, labelPattern, "label value; use at most 63 letters, digits, dots, dashes and underscores")
}

func (karg) parse(s string) (karg, error) {
	return parsePattern[karg](s, kargPattern, `single kernel argument; give each its own entry, without spaces, quotes, \ or $`)
}

func (console) parse(s string) (console, error) {
	return parsePattern[console](s, consolePattern, `console; write tty0, hvc0, ttysclp0, or "ttyS0,115200n8" with its quotes`)
}

func (partitionGlob) parse(s string) (partitionGlob, error) {
	if _, err := path.Match(s, ""); err != nil {
		return "", fmt.Errorf("%s is no pattern for partition names; close its [", quote(s))
	}
	return parsePattern[partitionGlob](s, partPattern, "pattern for partition names; give each its own entry, without commas")
}

func (digest) parse(s string) (digest, error) {
	return parsePattern[digest](strings.TrimPrefix(strings.ToLower(s), "sha256:"), digestPattern, "SHA-256 digest; it has 64 hex digits")
}

type (
	fleetPath string
	hostPath  string
	webURL    string
)

func (fleetPath) parse(s string) (fleetPath, error) {
	clean := path.Clean(strings.ReplaceAll(strings.TrimSpace(s), `\`, "/"))
	if clean == "." || !filepath.IsLocal(clean) {
		return "", fmt.Errorf("%s is outside the repository; name a file below the folder of fleet.yaml", quote(s))
	}
	return fleetPath(clean), nil
}

func (hostPath) parse(s string) (hostPath, error) {
	if !path.IsAbs(s) {
		return "", fmt.Errorf("%s is no absolute path; an image file lies on the live system", quote(s))
	}
	return hostPath(path.Clean(s)), nil
}

func (webURL) parse(s string) (webURL, error) {
	s = strings.TrimSpace(s)
	// The message leaves the text out, since a URL may hold a password.
	if u, err := url.Parse(s); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", errors.New("this is no https:// or http:// URL")
	}
	return webURL(s), nil
}
