package main

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/piezo/images"
	"example.com/piezo/internal/fetch"
	"example.com/piezo/internal/problem"
	"example.com/piezo/internal/yamldoc"
)

// mediaFlags are what all boot media take.
type mediaFlags struct {
	agentFlags
	image, registryAuth, arch, out  string
	embed, sshKeys, keyfiles, kargs []string

	problems problem.List
}

func addMediaFlags(cmd *cobra.Command) *mediaFlags {
	m := &mediaFlags{}
	m.flags(cmd)
	flags := cmd.Flags()
	flags.Lookup("proxy").Usage = "`URL` of the proxy for the pull, the fleet and the OS image"
	flags.Lookup("no-proxy").Usage = "`hosts` to reach without the proxy, with commas between"
	flags.StringVar(&m.image, "agent-image", "", "piezo's container `image`, by tag or digest (default with --embed: "+localImage+")")
	flags.StringVar(&m.registryAuth, "registry-auth", "", "`file` of registry credentials, as \"podman login --authfile\" writes it")
	flags.StringArrayVar(&m.sshKeys, "ssh-key", nil, "`file` of public keys that may log in to the live system as core; repeatable")
	flags.StringArrayVar(&m.keyfiles, "network-keyfile", nil, "NetworkManager `file` for a live system without DHCP; repeatable")
	flags.StringSliceVar(&m.embed, "embed", nil, "carry these `parts` in the media, for a site without servers")
	flags.Lookup("embed").NoOptDefVal = embedFleet + "," + embedImage
	flags.StringVar(&m.arch, "arch", "", "`architecture` of the image to embed: amd64 or arm64 (default: this machine's)")
	return m
}

// addBootFlags adds what only media with a boot loader take.
func (m *mediaFlags) addBootFlags(cmd *cobra.Command, out string) {
	cmd.Flags().StringVar(&m.out, "out", "", out)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.Flags().StringArrayVar(&m.kargs, "karg", nil, "kernel `argument` for the live system; repeatable")
}

func (m *mediaFlags) refuse(file, format string, args ...any) {
	m.problems.Add(problem.Invalid, problem.Pos{File: file}, format, args...)
}

// check refuses media that could boot and never install.
func (m *mediaFlags) check() error {
	for _, part := range m.embed {
		if parts := []string{embedFleet, embedImage}; !slices.Contains(parts, part) {
			return usage("--embed cannot carry %q; %s", part, problem.Suggest(part, parts))
		}
	}
	if m.image == "" && !slices.Contains(m.embed, embedImage) {
		m.refuse("", "no --agent-image; push the image that \"make image\" builds to a registry and name it, or carry it with --embed")
	}
	if strings.HasPrefix(m.image, "oci-archive:") && !slices.Contains(m.embed, embedImage) {
		m.refuse("", "%s is on this machine, where a booting one cannot reach it; carry it with --embed=image", m.image)
	}
	name := fetch.Redact(m.fleet)
	switch err := fetch.Check(m.fleet); {
	case err != nil:
		m.refuse("", "--fleet %v", err)
	case len(m.options.TrustKeys) > 0 && fetch.Tarball(m.fleet):
		m.refuse("", "a tarball carries no signature, and --trust-key asks for one; use a git URL")
	case slices.Contains(m.embed, embedFleet):
	case !fetch.Remote(m.fleet):
		m.refuse("", "the fleet %q is on this machine, where a booting one cannot reach it; give --fleet its git URL, or carry it with --embed=fleet", name)
	case !strings.HasPrefix(name, "ssh://") && strings.Contains(name, "://"):
	case m.options.SSHKey == "" || m.options.KnownHosts == "":
		m.refuse("", "a live system has no SSH key and knows no host; %s needs --git-ssh-key and --git-known-hosts", name)
	}
	return m.problems.Err()
}

// read reads the files that the flags name.
func (m *mediaFlags) read() (*images.Live, error) {
	o := m.options
	live := &images.Live{AgentImage: m.image, Proxy: o.Proxy, NoProxy: o.NoProxy, Kargs: m.kargs, CA: m.readText("ca", o.CA)}
	source := m.fleet
	if slices.Contains(m.embed, embedFleet) {
		source = fetch.Redact(source) // the copy needs no credentials
	}
	live.Flags = []images.Flag{{Name: "fleet", Value: source}}
	if m.watch != "" {
		live.Flags = append(live.Flags, images.Flag{Name: "watch", Value: m.watch})
	}
	live.Secret = source != fetch.Redact(source) || strings.Contains(o.Proxy+m.watch, "@") ||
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
		data, err = io.ReadAll(io.LimitReader(file, 16<<20+1))
	}
	in, _ := os.Stat(name)
	out, _ := os.Stat(m.out)
	switch {
	case err != nil:
		m.refuse("", "--%s: %v; it takes a file", flag, err)
	case os.SameFile(in, out):
		m.refuse(name, "named by both --%s and --out; give the output another name", flag)
	case len(data) > 16<<20:
		m.refuse(name, "larger than 16 MiB; is this the file for --%s?", flag)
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
			keys, err = addLoginKeys(keys, name, data)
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
