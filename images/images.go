// Package images makes the boot media that start piezo. Fill in a [Live], then
// call [Live.Ignition], [Live.WritePXE] or [Live.WriteISO]. It contacts nothing,
// and the same Live always gives the same bytes.
package images

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/internal/text/problem"
)

// Live is what a live system needs in order to run piezo.
type Live struct {
	// AgentImage is the container image to pull, by tag or digest.
	AgentImage string
	// AgentArchive is an OCI archive of the image, to carry in its place.
	AgentArchive []byte
	// Flags are passed to "piezo install".
	Flags []Flag
	// Fleet is a folder to carry for "piezo install --embedded", or nil.
	Fleet fs.FS

	RegistryAuth []byte // as containers-auth.json
	// CA, Proxy and NoProxy reach both the pull and the agent.
	CA             []byte
	Proxy, NoProxy string

	SSHKeys  []string // public keys that may log in as core
	Keyfiles []File   // NetworkManager profiles
	Kargs    []string // for the live system; an Ignition config alone cannot carry them

	// Secret makes the files that are written readable by their owner alone.
	Secret bool
}

// A Flag has either a value or a file, which travels along and whose path becomes the value.
type Flag struct {
	Name, Value string
	File        []byte
}

// A File has a name without a folder.
type File struct {
	Name string
	Data []byte
}

// Neither iPXE, GRUB nor the kernel gives any of these characters a meaning inside a word.
var plainWord = regexp.MustCompile(`^[\w/][\w.,:=/@%+~#?&;!*()\[\]-]*$`)

// CheckImage refuses what cannot be the name of an image in a registry. The
// message leaves the name out, since a mistaken one may hold a password.
func CheckImage(name string) error {
	const (
		host   = `(([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(:\d+)?/)?`
		part   = `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*`
		digest = `(@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128}))?`
	)
	if !regexp.MustCompile(`^` + host + part + `(/` + part + `)*(:\w[\w.-]*)?` + digest + `$`).MatchString(name) {
		return invalid("the agent image is no image reference; write it in lower case as registry.example.com/piezo:1, or with @sha256:DIGEST")
	}
	return nil
}

func (l *Live) check() error {
	if l.AgentArchive == nil {
		if err := CheckImage(l.AgentImage); err != nil {
			return err
		}
	}
	for _, flag := range append([]Flag{{Name: "proxy", Value: l.Proxy}, {Name: "no-proxy", Value: l.NoProxy}}, l.Flags...) {
		if strings.ContainsFunc(flag.Value, unicode.IsControl) {
			return invalid("--%s holds a line break or another control character; remove it", flag.Name)
		}
	}
	for i, file := range l.Keyfiles {
		if slices.ContainsFunc(l.Keyfiles[:i], func(f File) bool { return f.Name == file.Name }) {
			return invalid("two keyfiles are named %s; rename one", file.Name)
		}
	}
	for _, karg := range l.Kargs {
		if err := checkKarg(karg); err != nil {
			return err
		}
	}
	return nil
}

func checkKarg(karg string) error {
	name, value, _ := strings.Cut(karg, "=")
	switch {
	case holdsCredentials(value):
		return invalid("kernel argument %s holds credentials or a query, which every console would show; use --git-credentials for a fleet", name)
	case !plainWord.MatchString(karg):
		return invalid("kernel argument %q is not one plain word; leave out spaces, quotes and $, and give each its own --karg", karg)
	case name == "coreos.inst.install_dev":
		return invalid("kernel argument %s starts the stock installer in piezo's place; choose the disk in a rule", name)
	case name == "ignition.config.url":
		return invalid("kernel argument %s would replace the config that starts piezo; remove it", name)
	}
	return nil
}

// holdsCredentials does not parse the URL, since a password may be what breaks it.
// A query counts: it is where signed links keep their token.
func holdsCredentials(address string) bool {
	scheme, rest, isURL := strings.Cut(address, "://")
	if user, _, found := strings.Cut(rest, "@"); found && scheme == "ssh" && !strings.Contains(user, ":") {
		rest = rest[len(user)+1:]
	}
	return isURL && strings.ContainsAny(rest, "@?")
}

func (l *Live) mode() fs.FileMode {
	if l.Secret {
		return 0o600
	}
	return 0o644
}

func invalid(format string, args ...any) error {
	return problem.New(problem.Invalid, problem.Pos{}, format, args...)
}
