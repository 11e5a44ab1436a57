package images

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vincent-petithory/dataurl"

	"example.com/piezo/systemd"
)

// Paths on the live system. The units name the same ones.
const (
	configDir   = "/etc/piezo"
	caFile      = configDir + "/ca/ca.crt"
	authFile    = configDir + "/registry-auth.json"
	fleetFolder = configDir + "/fleet"
	flagsFile   = configDir + "/install.flags"
	archiveFile = configDir + "/agent.tar"
)

// Ignition returns the Live Ignition config, in spec 3.2.0, which every release reads.
func (l *Live) Ignition() ([]byte, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	var c config
	c.Ignition.Version = "3.2.0"
	c.Systemd.Units = []unit{
		{Name: "piezo-pull.service", Contents: systemd.Pull},
		{Name: "piezo.service", Contents: systemd.Agent, Enabled: true},
	}
	if len(l.SSHKeys) > 0 {
		c.Passwd.Users = []user{{Name: "core", SSHKeys: l.SSHKeys}}
	}
	c.addFile(configDir+"/live.sh", 0o644, []byte(systemd.Script))
	l.addEnvironment(&c)
	l.addFlags(&c)
	for _, file := range l.Keyfiles {
		c.addFile("/etc/NetworkManager/system-connections/"+file.Name, 0o600, file.Data)
	}
	if l.Fleet != nil {
		if err := c.addTree(fleetFolder, l.Fleet); err != nil {
			return nil, err
		}
	}
	data, err := json.Marshal(c)
	return append(data, '\n'), err
}

// WriteIgnition writes the Live Ignition config to a file.
func (l *Live) WriteIgnition(name string) error {
	data, err := l.Ignition()
	if err != nil {
		return err
	}
	return writeFile(name, data, l.mode())
}

// addEnvironment writes the variables of both units, and the files that they name.
func (l *Live) addEnvironment(c *config) {
	var env strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	set := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&env, "%s=\"%s\"\n", name, quote.Replace(value))
		}
	}
	if l.AgentArchive != nil {
		c.addFile(archiveFile, 0o600, l.AgentArchive)
		set("PIEZO_IMAGE", "oci-archive:"+archiveFile)
	} else {
		set("PIEZO_IMAGE", l.AgentImage)
	}
	if l.RegistryAuth != nil {
		c.addFile(authFile, 0o600, l.RegistryAuth)
		set("REGISTRY_AUTH_FILE", authFile)
	}
	if l.CA != nil {
		c.addFile(caFile, 0o644, l.CA)
	}
	set("HTTPS_PROXY", l.Proxy)
	set("HTTP_PROXY", l.Proxy)
	set("NO_PROXY", l.NoProxy)
	c.addFile(configDir+"/units.env", 0o600, []byte(env.String()))
}

// addFlags writes the agent's flags, one a line, where no process list or log shows them.
func (l *Live) addFlags(c *config) {
	flags := slices.Clone(l.Flags)
	if l.CA != nil {
		flags = append(flags, Flag{Name: "ca", Value: caFile})
	}
	if l.Fleet != nil {
		flags = append(flags, Flag{Name: "embedded", Value: fleetFolder})
	}
	var lines strings.Builder
	count := map[string]int{}
	for _, flag := range flags {
		if flag.File != nil {
			count[flag.Name]++
			flag.Value = fmt.Sprintf("%s/%s.%d", configDir, flag.Name, count[flag.Name])
			c.addFile(flag.Value, 0o600, flag.File)
		}
		fmt.Fprintf(&lines, "--%s=%s\n", flag.Name, flag.Value)
	}
	c.addFile(flagsFile, 0o600, []byte(lines.String()))
}

// config is the small part of Ignition's schema that boot media use. Ignition's own
// types would marshal every empty object.
type config struct {
	Ignition struct {
		Version string `json:"version"`
	} `json:"ignition"`
	Passwd struct {
		Users []user `json:"users"`
	} `json:"passwd,omitzero"`
	Storage struct {
		Directories []node `json:"directories,omitempty"`
		Files       []node `json:"files"`
		Links       []node `json:"links,omitempty"`
	} `json:"storage"`
	Systemd struct {
		Units []unit `json:"units"`
	} `json:"systemd"`
}

type user struct {
	Name    string   `json:"name"`
	SSHKeys []string `json:"sshAuthorizedKeys"`
}

type unit struct {
	Name     string `json:"name"`
	Enabled  bool   `json:"enabled,omitempty"`
	Contents string `json:"contents"`
}

type node struct {
	Path     string      `json:"path"`
	Mode     fs.FileMode `json:"mode,omitempty"`
	Target   string      `json:"target,omitempty"`
	Contents struct {
		Source string `json:"source"`
	} `json:"contents,omitzero"`
}

func (c *config) addFile(name string, mode fs.FileMode, data []byte) {
	file := node{Path: name, Mode: mode}
	// Text compresses far better than its base64, and an ISO has little room.
	if utf8.Valid(data) {
		file.Contents.Source = "data:," + dataurl.Escape(data)
	} else {
		file.Contents.Source = "data:;base64," + base64.StdEncoding.EncodeToString(data)
	}
	c.Storage.Files = append(c.Storage.Files, file)
}

// addTree keeps links and the executable bit, because Butane's trees copy both.
func (c *config) addTree(folder string, tree fs.FS) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		to := path.Join(folder, name)
		switch {
		case entry.IsDir():
			c.Storage.Directories = append(c.Storage.Directories, node{Path: to, Mode: 0o700})
			return nil
		case entry.Type() == fs.ModeSymlink:
			target, err := fs.ReadLink(tree, name)
			c.Storage.Links = append(c.Storage.Links, node{Path: to, Target: target})
			return err
		}
		data, err := fs.ReadFile(tree, name)
		c.addFile(to, 0o600|info.Mode()&0o100, data)
		return err
	})
}
