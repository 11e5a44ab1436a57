package rules

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/nodes"
	"example.com/piezo/rules/internal/scalar"
)

// An enum is a setting with a few fixed values.
type enum interface{ values() []string }

func parseEnum[T interface {
	~string
	enum
}](typed string) (T, error) {
	val := T(strings.ToLower(strings.TrimSpace(typed)))
	if !slices.Contains(val.values(), string(val)) {
		return "", fmt.Errorf("%s is not allowed here; %s", scalar.Quote(typed), problem.Suggest(string(val), val.values()))
	}
	return val, nil
}

func parsePattern[T ~string](typed string, re *regexp.Regexp, want string) (T, error) {
	if typed = strings.TrimSpace(typed); !re.MatchString(typed) {
		return "", fmt.Errorf("%s is not a valid %s", scalar.Quote(typed), want)
	}
	return T(typed), nil
}

type (
	unlisted     string
	permission   string
	pick         string
	afterInstall string
)

const (
	mayErase       permission = "erase"
	mayUnprotect   permission = "protect"
	mayTakeOver    permission = "take_over"
	mayReinstall   permission = "generation"
	mayRetire      permission = "retire"
	allowUnlisted  unlisted   = "allow"
	refuseUnlisted unlisted   = "refuse"
)

func (unlisted) values() []string { return []string{"refuse", "allow"} }
func (permission) values() []string {
	return []string{"erase", "protect", "take_over", "generation", "retire"}
}
func (pick) values() []string         { return []string{"smallest", "largest", "first"} }
func (afterInstall) values() []string { return []string{"reboot", "poweroff", "stay"} }
func (Erase) values() []string        { return []string{"never", "own", "coreos", "any"} }
func (RetireScope) values() []string  { return []string{"stamped", "all"} }
func (EraseMethod) values() []string  { return []string{"signatures", "full"} }

func (unlisted) parse(s string) (unlisted, error)         { return parseEnum[unlisted](s) }
func (permission) parse(s string) (permission, error)     { return parseEnum[permission](nodes.FoldKey(s)) }
func (pick) parse(s string) (pick, error)                 { return parseEnum[pick](s) }
func (afterInstall) parse(s string) (afterInstall, error) { return parseEnum[afterInstall](s) }
func (Erase) parse(s string) (Erase, error)               { return parseEnum[Erase](s) }
func (RetireScope) parse(s string) (RetireScope, error)   { return parseEnum[RetireScope](s) }
func (EraseMethod) parse(s string) (EraseMethod, error)   { return parseEnum[EraseMethod](s) }

type (
	wholeNumber   int
	generation    int
	formatVersion int
)

func (wholeNumber) parse(s string) (wholeNumber, error) {
	return scalar.Int[wholeNumber](s, 0, math.MaxInt32)
}
func (generation) parse(s string) (generation, error) {
	return scalar.Int[generation](s, 1, math.MaxInt32)
}

func (formatVersion) parse(s string) (formatVersion, error) {
	version, err := scalar.Int[formatVersion](s, 1, 1)
	if err != nil {
		return 0, fmt.Errorf("this piezo reads fleets of version 1, not %s; use a newer piezo", scalar.Quote(s))
	}
	return version, nil
}

// A roleCount is how many devices a role takes.
type roleCount struct{ match.Count }

var exactlyOne, _ = roleCount{}.parse("1")

func (roleCount) parse(s string) (roleCount, error) {
	c, err := match.ParseCount(s)
	if err == nil && (!c.IsRange() || c.Max < 1) {
		err = fmt.Errorf(`a role cannot take %s; write 1, 2, ">= 8" or 2..4`, scalar.Quote(s))
	}
	return roleCount{c}, err
}

// isOne reports whether templates see the role as one object, and not as a list.
func (c roleCount) isOne() bool { return c.Min == 1 && c.Max == 1 }

type boolean bool

func (boolean) parse(s string) (boolean, error) {
	on, err := scalar.Bool(s)
	return boolean(on), err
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

var (
	namePattern    = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.+ -]*$`)
	labelPattern   = regexp.MustCompile(`^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$`)
	kargPattern    = regexp.MustCompile(`^[!#%&(-\[\]-_a-~]+$`) // GRUB would expand $ and strip quotes
	consolePattern = regexp.MustCompile(`^(tty0|hvc0|ttysclp0|(ttyS|ttyAMA)\d{1,2}(,\d{1,7}([noe][5-8]?)?)?)$`)
	partPattern    = regexp.MustCompile(`^[^,\pC]+$`) // the installer splits on commas
	digestPattern  = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (text) parse(s string) (text, error) { return text(s), nil }

func (name) parse(s string) (name, error) {
	// A limit in the pattern would copy the table of Unicode letters 100 times.
	if len([]rune(s)) > 100 {
		return "", fmt.Errorf("%s is too long for a name; use at most 100 characters", scalar.Quote(s))
	}
	return parsePattern[name](s, namePattern, "name; use letters, digits, dots, dashes and underscores")
}

func (hostname) parse(s string) (hostname, error) {
	host, err := scalar.Hostname(s)
	return hostname(host), err
}

func (labelText) parse(s string) (labelText, error) {
	return parsePattern[labelText](s, labelPattern, "label value; use at most 63 letters, digits, dots, dashes and underscores")
}

func (karg) parse(s string) (karg, error) {
	return parsePattern[karg](s, kargPattern, `kernel argument; give each its own entry, without spaces, quotes, \ or $`)
}

func (console) parse(s string) (console, error) {
	return parsePattern[console](s, consolePattern, `console; write tty0, hvc0, ttysclp0, or "ttyS0,115200n8" with its quotes`)
}

func (partitionGlob) parse(s string) (partitionGlob, error) {
	if _, err := path.Match(s, ""); err != nil {
		return "", fmt.Errorf("%s is not a valid pattern for partition names; close its [", scalar.Quote(s))
	}
	return parsePattern[partitionGlob](s, partPattern, "pattern for partition names; give each its own entry, without commas")
}

func (digest) parse(s string) (digest, error) {
	return parsePattern[digest](strings.TrimPrefix(strings.ToLower(s), "sha256:"), digestPattern, "SHA-256 digest: it must have 64 hex digits")
}

type (
	fleetPath string
	hostPath  string
	webURL    string
)

func (fleetPath) parse(s string) (fleetPath, error) {
	clean := path.Clean(strings.ReplaceAll(strings.TrimSpace(s), `\`, "/"))
	if clean == "." || !filepath.IsLocal(clean) {
		return "", fmt.Errorf("%s is outside the repository; name a file below the folder of fleet.yaml", scalar.Quote(s))
	}
	return fleetPath(clean), nil
}

func (hostPath) parse(s string) (hostPath, error) {
	if !path.IsAbs(s) {
		return "", fmt.Errorf("%s is not an absolute path; give the path of the image on the live system", scalar.Quote(s))
	}
	return hostPath(path.Clean(s)), nil
}

func (webURL) parse(s string) (webURL, error) {
	s = strings.TrimSpace(s)
	// The message leaves the text out, since a URL may hold a password.
	if u, err := url.Parse(s); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", errors.New("this is not a valid URL: it must start with https:// or http:// and name a host")
	}
	return webURL(s), nil
}

// ignitionSpec is the version of Ignition's config format.
type ignitionSpec string

func (ignitionSpec) values() []string {
	return []string{"3.2.0", "3.3.0", "3.4.0", "3.5.0", "3.6.0"}
}

// parse also accepts the forms in Ignition's documentation, such as v3.4.0 and 3.4.
func (ignitionSpec) parse(s string) (ignitionSpec, error) {
	if s = strings.TrimPrefix(strings.ToLower(s), "v"); strings.Count(s, ".") == 1 {
		s += ".0"
	}
	return parseEnum[ignitionSpec](s)
}
