package redfish

import (
	"cmp"
	"regexp"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

type login struct{ user, password string }

// A Netrc has the credentials for BMCs. The zero value has none.
type Netrc struct {
	machines map[string]*login // by lower-case host
	fallback *login            // the entry "default"
}

var (
	netrcWord    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)
	netrcEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// ParseNetrc reads the format of ~/.netrc, with quotes as curl reads them. It is strict,
// because a misread password can lock an account. Its errors quote nothing from the file.
func ParseNetrc(name string, data []byte) (Netrc, error) {
	n := Netrc{machines: map[string]*login{}}
	var entry *login
	key, pos := "", problem.Pos{File: name}
	for line := range strings.Lines(string(yamldoc.Text(data))) {
		pos.Line++
		for _, word := range netrcWord.FindAllString(line, -1) {
			if key == "" && word[0] == '#' {
				break
			}
			if len(word) > 1 && word[0] == '"' && word[len(word)-1] == '"' {
				word = netrcEscapes.Replace(word[1 : len(word)-1])
			}
			lower, previous := strings.ToLower(word), key
			switch key = ""; {
			case previous == "machine":
				if entry = new(login); n.machines[lower] == nil {
					n.machines[lower] = entry // the first entry for a host wins
				}
			case previous == "login":
				entry.user = word
			case previous == "password":
				entry.password = word
			case previous == "account":
			case lower == "default":
				entry = new(login)
				n.fallback = entry
			case lower == "machine", entry != nil && (lower == "login" || lower == "password" || lower == "account"):
				key = lower
			default:
				return Netrc{}, problem.New(problem.Invalid, pos, `unexpected word; write "machine HOST login USER password PASSWORD", and put quotes around a password that contains spaces`)
			}
		}
	}
	if key != "" {
		return Netrc{}, problem.New(problem.Invalid, pos, "the file ends after the word %s; add its value", key)
	}
	return n, nil
}

// UsesDefault reports whether a BMC would get the credentials of the entry "default".
func (n Netrc) UsesDefault(a Address) bool { return n.fallback != nil && n.login(a) == n.fallback }

func (n Netrc) login(a Address) *login {
	return cmp.Or(n.machines[a.Host], n.machines[a.Hostname()], n.fallback)
}
