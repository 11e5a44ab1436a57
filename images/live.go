// Package images makes the boot media that start piezo. Fill in a [Live], or let
// [Options.Read] do so from files. Then call [Live.Ignition], [Live.WritePXE] or
// [Live.WriteISO]. These use no network, and the same Live gives the same bytes.
package images

import (
	_ "crypto/sha256" // reference accepts only digests whose hash is linked in
	_ "crypto/sha512"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/distribution/reference"

	"example.com/piezo/internal/text/problem"
)

// Live is what a live system needs in order to run piezo.
type Live struct {
	// AgentImage is the container image to pull, by tag or digest.
	AgentImage string
	// AgentArchive is an OCI archive of the image, to embed instead.
	AgentArchive []byte
	// InsecureRegistry allows plain HTTP for the pull. AgentImage must then have a digest.
	InsecureRegistry bool
	// Flags are passed to "piezo install".
	Flags []Flag
	// Fleet is a folder to embed for "piezo install --embedded", or nil.
	Fleet fs.FS

	RegistryAuth []byte // as containers-auth.json
	// CA, Proxy and NoProxy apply to both the image pull and the agent.
	CA             []byte
	Proxy, NoProxy string

	SSHKeys  []string // public keys that may log in as core
	Keyfiles []File   // NetworkManager profiles
	Kargs    []string // for the live system; an Ignition config alone cannot carry them

	// Secret makes the files that are written readable only by their owner.
	Secret bool

	networkOnly bool   // Fleet is used only for the network
	arch        string // of AgentArchive, if it is known
}

// A Flag has either a value or a file. A file is copied into the media, and its
// path there becomes the value.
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

// CheckImage refuses a name that is not a valid reference to an image in a
// registry. The error omits the name, since a mistyped one may hold a password.
func CheckImage(name string) error {
	if _, err := reference.ParseNormalizedNamed(name); err != nil {
		return problem.Invalidf("--agent-image is not a valid image reference: write it in lower case, as registry.example.com/piezo:1 or NAME@sha256:DIGEST")
	}
	return nil
}

// checkPull requires a digest where nothing else proves what the registry sends.
func checkPull(image string, insecure bool) error {
	if insecure && !strings.Contains(image, "@") {
		return problem.Invalidf("--insecure-registry needs an image in a registry that is named by its digest, because anyone on the network could replace a tag; write --agent-image NAME@sha256:DIGEST")
	}
	return CheckImage(image)
}

func (l *Live) check() error {
	if l.AgentArchive == nil {
		if err := checkPull(l.AgentImage, l.InsecureRegistry); err != nil {
			return err
		}
	}
	for _, flag := range append([]Flag{{Name: "proxy", Value: l.Proxy}, {Name: "no-proxy", Value: l.NoProxy}}, l.Flags...) {
		if strings.ContainsFunc(flag.Value, unicode.IsControl) {
			return problem.Invalidf("--%s contains a line break or another control character; remove it", flag.Name)
		}
	}
	for i, file := range l.Keyfiles {
		if slices.ContainsFunc(l.Keyfiles[:i], func(f File) bool { return f.Name == file.Name }) {
			return problem.Invalidf("two keyfiles are named %s; rename one", file.Name)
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
	case hasCredentials(value):
		return problem.Invalidf("kernel argument %s contains credentials or a URL query, which every console would show; use --git-credentials for a fleet", name)
	case !plainWord.MatchString(karg):
		return problem.Invalidf("kernel argument %q contains a space, a quote, $ or another special character; remove it, and use one --karg for each argument", karg)
	case name == "coreos.inst.install_dev":
		return problem.Invalidf("kernel argument %s would start coreos-installer instead of piezo; choose the disk in a rule", name)
	case name == "ignition.config.url":
		return problem.Invalidf("kernel argument %s would replace the config that starts piezo; remove it", name)
	}
	return nil
}

// hasCredentials does not parse the URL, since a password may be what breaks it.
// A query counts: it is where signed links keep their token.
func hasCredentials(address string) bool {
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
