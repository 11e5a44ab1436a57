package render

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// The name is a valid host name or is reduced to one, and the
// data is base64, so neither can change the YAML.
const userDataSecret = `apiVersion: v1
kind: Secret
metadata:
  name: %s
  namespace: openshift-machine-api
type: Opaque
data:
  disableTemplating: dHJ1ZQo=
  userData: %s
`

const bootImageOptOut = `apiVersion: operator.openshift.io/v1
kind: MachineConfiguration
metadata:
  name: cluster
spec:
  logLevel: Normal
  operatorLogLevel: Normal
  managedBootImages:
    machineManagers:
      - resource: machinesets
        apiGroup: machine.openshift.io
        selection:
          mode: None
`

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func (c *Config) addManifests(d *rules.Decision) {
	if d.Settings.Image != nil {
		c.Manifests = append(c.Manifests, File{"machine-configuration.yaml", []byte(bootImageOptOut)})
	}
	system := d.Facts.System
	machine := cmp.Or(d.Hostname, system.UUID, system.BoardSerial, system.Serial, cmp.Or(d.Facts.MACs()...))
	if machine = strings.ToLower(machine); d.Hostname == "" {
		machine = strings.Trim(notInName.ReplaceAllString(machine, "-"), "-")
	}
	// Without the prefix, a machine called "worker" would replace one of the cluster's own Secrets.
	name := "piezo-" + strings.TrimRight(fmt.Sprintf("%.230s", cmp.Or(machine, "machine")), ".-") + "-user-data"
	c.Manifests = append(c.Manifests, File{name + ".yaml", fmt.Appendf(nil, userDataSecret, name, base64.StdEncoding.EncodeToString(c.Ignition))})

	if len(c.Network) > 0 {
		c.ManifestWarnings.Add(problem.Advice, d.Network[0].Pos,
			"the Secret %s cannot carry the network settings; give the host its network data as well, or install it with piezo", name)
	}
	if len(c.Kargs)+len(d.Settings.Console) > 0 {
		c.ManifestWarnings.Add(problem.Advice, problem.Pos{},
			"the Secret %s cannot carry kernel arguments or consoles; set them in the pool, or install the machine with piezo", name)
	}
}
