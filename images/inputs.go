package images

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/sshkeys"
	"example.com/piezo/internal/text/yamldoc"
)

// Read checks the options and reads the files that they name. The error lists
// every problem that it finds. Call [Options.Embed] next.
func (o *Options) Read() (*Live, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	r := &inputReader{output: o.Output}
	live := &Live{AgentImage: o.AgentImage, InsecureRegistry: o.InsecureRegistry, Proxy: o.Proxy, NoProxy: o.NoProxy, Kargs: o.Kargs, CA: r.readText("ca", o.CA)}
	fleet := o.Fleet
	if o.EmbedFleet {
		fleet = source.Redact(fleet) // the copy needs no credentials
	}
	live.Flags = []Flag{{Name: "fleet", Value: fleet}}
	if o.Watch != "" {
		live.Flags = append(live.Flags, Flag{Name: "watch", Value: o.Watch})
	}
	live.Secret = fleet != source.Redact(fleet) || strings.Contains(o.Proxy+o.Watch, "@") ||
		o.RegistryAuth != "" || len(o.Keyfiles) > 0 // a profile may hold an 802.1X password

	addFiles := func(flag string, secret bool, names ...string) {
		for _, name := range names {
			if data := r.readFile(flag, name); data != nil {
				live.Flags = append(live.Flags, Flag{Name: flag, File: data})
				live.Secret = live.Secret || secret
			}
		}
	}
	addFiles("git-credentials", true, o.GitCredentials)
	addFiles("git-ssh-key", true, o.GitSSHKey)
	addFiles("git-known-hosts", false, o.GitKnownHosts)
	addFiles("trust-key", false, o.TrustKeys...)
	addFiles("age-key", true, o.AgeKeys...)
	addFiles("watch-token", true, o.WatchToken)
	addFiles("pre-install", true, o.PreInstall) // it may set a BMC's password

	live.RegistryAuth = r.readRegistryAuth(o.RegistryAuth)
	live.SSHKeys = r.readLoginKeys(o.SSHKeys)
	for _, name := range o.Keyfiles {
		live.Keyfiles = append(live.Keyfiles, r.readKeyfile(name))
	}
	return live, r.problems.Err()
}

// An inputReader reads the files that go into the media, and collects their problems.
type inputReader struct {
	output   string
	problems problem.List
}

func (r *inputReader) refuse(file, format string, args ...any) {
	r.problems.Add(problem.Invalid, problem.Pos{File: file}, format, args...)
}

// readFile returns nil if name is empty or the file is refused.
func (r *inputReader) readFile(flag, name string) []byte {
	if name == "" {
		return nil
	}
	data, err := yamldoc.ReadStream(name)
	in, _ := os.Stat(name)
	out, _ := os.Stat(r.output)
	switch {
	case errors.Is(err, yamldoc.ErrTooLarge):
		r.refuse(name, "the file is larger than 16 MiB; check that it is the right file for --%s", flag)
	case err != nil:
		r.refuse("", "--%s: %v; this flag takes the name of a file", flag, err)
	case os.SameFile(in, out):
		r.refuse(name, "the file is given to both --%s and --out; give the output another name", flag)
	case len(bytes.TrimSpace(data)) == 0:
		r.refuse(name, "the file is empty; fill it in or leave out --%s", flag)
	default:
		return data
	}
	return nil
}

// readText is for files whose readers do not accept a byte order mark.
func (r *inputReader) readText(flag, name string) []byte {
	if data := r.readFile(flag, name); data != nil {
		return yamldoc.Text(data)
	}
	return nil
}

func (r *inputReader) readRegistryAuth(name string) []byte {
	data := r.readText("registry-auth", name)
	if data == nil {
		return nil
	}
	// Copy only the credentials: the live system has none of the helper programs that the file may name.
	type entry struct {
		Auth          string `json:"auth"`
		IdentityToken string `json:"identitytoken,omitempty"`
	}
	var file struct {
		Auths map[string]entry `json:"auths"`
	}
	err := json.Unmarshal(data, &file)
	maps.DeleteFunc(file.Auths, func(_ string, e entry) bool { return e.Auth == "" })
	if err == nil {
		data, err = json.Marshal(file)
	}
	if err != nil || len(file.Auths) == 0 {
		r.refuse(name, `this is not a JSON file with credentials under "auths"; create one with "podman login --authfile FILE REGISTRY"`)
	}
	return data
}

func (r *inputReader) readLoginKeys(names []string) (keys []string) {
	for _, name := range names {
		var err error
		if data := r.readText("ssh-key", name); bytes.Contains(data, []byte("PRIVATE KEY")) {
			r.refuse(name, "this is a private key; --ssh-key takes the .pub file of a user who may log in (the key for git goes to --git-ssh-key)")
		} else if data != nil {
			keys, err = sshkeys.Append(keys, name, data)
		}
		r.problems = append(r.problems, problem.From(err)...)
	}
	slices.Sort(keys)
	return keys
}

func (r *inputReader) readKeyfile(name string) File {
	data := r.readText("network-keyfile", name)
	if data != nil && !bytes.Contains(data, []byte("[connection]")) {
		r.refuse(name, `the file has no [connection] section; create a NetworkManager keyfile with "nmcli --offline connection add"`)
	}
	// In the initramfs, NetworkManager ignores files without this suffix.
	const suffix = ".nmconnection"
	return File{Name: strings.TrimSuffix(filepath.Base(name), suffix) + suffix, Data: data}
}
