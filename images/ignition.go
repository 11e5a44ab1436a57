package images

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_2/types"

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
	c, err := l.config()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	err = c.write(&data)
	return data.Bytes(), err
}

// WriteIgnition writes the Live Ignition config to a file.
func (l *Live) WriteIgnition(name string) error {
	c, err := l.config()
	if err != nil {
		return err
	}
	return writeFile(name, l.mode(), c.write)
}

func (l *Live) config() (*config, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	var c config
	c.Ignition.Version = "3.2.0"
	c.Systemd.Units = []types.Unit{
		{Name: "piezo-pull.service", Contents: new(systemd.Pull)},
		{Name: "piezo.service", Contents: new(systemd.Agent), Enabled: new(true)},
	}
	if len(l.SSHKeys) > 0 {
		core := types.PasswdUser{Name: "core"}
		for _, key := range l.SSHKeys {
			core.SSHAuthorizedKeys = append(core.SSHAuthorizedKeys, types.SSHAuthorizedKey(key))
		}
		c.Passwd.Users = []types.PasswdUser{core}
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
	return &c, nil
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
		c.addStream(archiveFile, 0o600, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(l.AgentArchive)), nil })
		set("PIEZO_IMAGE", archivePrefix+archiveFile)
	} else {
		set("PIEZO_IMAGE", l.AgentImage)
		if l.InsecureRegistry {
			set("PIEZO_INSECURE_REGISTRY", "yes")
		}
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
	if l.networkOnly {
		flags = append(flags, Flag{Name: "embedded-network", Value: fleetFolder})
	} else if l.Fleet != nil {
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
