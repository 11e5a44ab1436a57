package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/piezo/images"
	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/sshkeys"
	"example.com/piezo/internal/text/yamldoc"
)

// read reads the files that the flags name.
func (m *mediaFlags) read() (*images.Live, error) {
	o := m.options
	live := &images.Live{AgentImage: m.image, Proxy: o.Proxy, NoProxy: o.NoProxy, Kargs: m.kargs, CA: m.readText("ca", o.CA)}
	from := m.fleet
	if slices.Contains(m.embed, embedFleet) {
		from = source.Redact(from) // the copy needs no credentials
	}
	live.Flags = []images.Flag{{Name: "fleet", Value: from}}
	if m.watch != "" {
		live.Flags = append(live.Flags, images.Flag{Name: "watch", Value: m.watch})
	}
	live.Secret = from != source.Redact(from) || strings.Contains(o.Proxy+m.watch, "@") ||
		m.registryAuth != "" || len(m.keyfiles) > 0 // a profile may hold an 802.1X password

	carry := func(flag string, secret bool, names ...string) {
		for _, name := range names {
			if data := m.readFile(flag, name); data != nil {
				live.Flags = append(live.Flags, images.Flag{Name: flag, File: data})
				live.Secret = live.Secret || secret
			}
		}
	}
	carry("git-credentials", true, o.Credentials)
	carry("git-ssh-key", true, o.SSHKey)
	carry("git-known-hosts", false, o.KnownHosts)
	carry("trust-key", false, o.TrustKeys...)
	carry("age-key", true, *m.ageKeys...)
	carry("watch-token", true, m.watchToken)

	live.RegistryAuth = m.readRegistryAuth()
	live.SSHKeys = m.readLoginKeys()
	for _, name := range m.keyfiles {
		live.Keyfiles = append(live.Keyfiles, m.readKeyfile(name))
	}
	return live, m.problems.Err()
}

// readFile returns nil for no name, and for a file that it refuses.
func (m *mediaFlags) readFile(flag, name string) []byte {
	if name == "" {
		return nil
	}
	var data []byte
	file, err := os.Open(name)
	if err == nil {
		defer func() { _ = file.Close() }()
		data, err = yamldoc.Read(file)
	}
	in, _ := os.Stat(name)
	out, _ := os.Stat(m.out)
	switch {
	case errors.Is(err, yamldoc.ErrTooLarge):
		m.refuse(name, "larger than 16 MiB; is this the file for --%s?", flag)
	case err != nil:
		m.refuse("", "--%s: %v; it takes a file", flag, err)
	case os.SameFile(in, out):
		m.refuse(name, "named by both --%s and --out; give the output another name", flag)
	case len(bytes.TrimSpace(data)) == 0:
		m.refuse(name, "empty; fill it in or leave out --%s", flag)
	default:
		return data
	}
	return nil
}

// readText is for files that go to programs which know no byte order mark.
func (m *mediaFlags) readText(flag, name string) []byte {
	if data := m.readFile(flag, name); data != nil {
		return yamldoc.Text(data)
	}
	return nil
}

func (m *mediaFlags) readRegistryAuth() []byte {
	data := m.readText("registry-auth", m.registryAuth)
	if data == nil {
		return nil
	}
	// Only the credentials travel: the live system has none of the helper programs that the file may name.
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
		m.refuse(m.registryAuth, `not JSON with credentials under "auths"; write one with "podman login --authfile FILE REGISTRY"`)
	}
	return data
}

func (m *mediaFlags) readLoginKeys() (keys []string) {
	for _, name := range m.sshKeys {
		var err error
		if data := m.readText("ssh-key", name); bytes.Contains(data, []byte("PRIVATE KEY")) {
			m.refuse(name, "a private key; --ssh-key takes the .pub file of whoever may log in, and --git-ssh-key the key for git")
		} else if data != nil {
			keys, err = sshkeys.Append(keys, name, data)
		}
		m.problems = append(m.problems, problem.From(err)...)
	}
	slices.Sort(keys)
	return keys
}

func (m *mediaFlags) readKeyfile(name string) images.File {
	data := m.readText("network-keyfile", name)
	if data != nil && !bytes.Contains(data, []byte("[connection]")) {
		m.refuse(name, `no [connection] section; write a NetworkManager keyfile, as "nmcli --offline connection add" does`)
	}
	// NetworkManager passes over a file of any other name in the initramfs.
	const suffix = ".nmconnection"
	return images.File{Name: strings.TrimSuffix(filepath.Base(name), suffix) + suffix, Data: data}
}
