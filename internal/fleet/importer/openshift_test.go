package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

func readAll(t *testing.T, fleet *rules.Fleet, pattern string) (text string) {
	files, _ := filepath.Glob(filepath.Join(fleet.Dir, pattern))
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		text += string(data)
	}
	return text
}

// The first of these has 480 GB, but not 480 GiB.
var twoDisks = []inspect.Disk{disk("sda", "A", 480103981056), disk("sdb", "B", 960e9)}

func TestBareMetalHostFillsTheBMCColumn(t *testing.T) {
	fleet, notes := mustImport(t, "", "testdata/hosts.yaml")
	contains(t, readAll(t, fleet, "machines.csv"), "hostname,mac,bmc,", ",redfish://bmc-1.example.com,")
	contains(t, notes, "spec.bmc.credentialsName is not imported", "--netrc")
}

func TestInstallConfig(t *testing.T) {
	fleet, notes := mustImport(t, "", "testdata/install-config.yaml")
	contains(t, notes, "pullSecret has no equivalent", "platform.baremetal.apiVIPs has no", "uses IPMI", "--insecure", "the user name and password in")
	table := readAll(t, fleet, "machines.csv")
	contains(t, table, "redfish-virtualmedia://192.0.2.101/redfish/v1/Systems/1", "\ncp-2,,ipmi://192.0.2.102,")
	assert.NotContains(t, notes+table+readAll(t, fleet, "rules/*"), "hunter2")

	d, config := mustRender(t, fleet, machine("02:aa:00:00:0b:01", twoDisks...))
	assert.Equal(t, "cp-1 sdb", d.Hostname+" "+osDisk(d))
	contains(t, profiles(config), "address1=192.0.2.21/24")
	assert.Empty(t, Read([]string{"testdata/install-config.yaml"}, nil, fleet.Dir).Write(fleet.Dir), "a second import")
}

func TestAgentConfigWinsOverInstallConfig(t *testing.T) {
	agent := "hosts: [{hostname: first, interfaces: [{name: a, macAddress: '02:AA:00:00:0B:01'}], rootDeviceHints: {serialNumber: A}}]"
	fleet, notes := mustImport(t, agent, "testdata/install-config.yaml", "-")
	contains(t, notes, "only its BMC address is imported")
	contains(t, readAll(t, fleet, "machines.csv"), "first,02:aa:00:00:0b:01,redfish-virtualmedia://192.0.2.101/")
	d, _ := mustRender(t, fleet, machine("02:aa:00:00:0b:01", twoDisks...))
	assert.Equal(t, "sda", osDisk(d))
}

func TestSiteConfigAndClusterInstance(t *testing.T) {
	fleet, notes := mustImport(t, "", "testdata/site.yaml")
	contains(t, notes, "will NOT be encrypted", "are NOT saved", "spec.clusters[].nodes[].cpuset has no", "spec.baseDomain has no",
		"spec.clusterName has no", "spec.nodes[].ignitionConfigOverride is not imported")
	contains(t, readAll(t, fleet, "machines.csv"), "idrac-virtualmedia+https://[2001:db8::b1]/redfish", "redfish-virtualmedia://192.0.2.103/")

	d, config := mustRender(t, fleet, machine("02:aa:00:00:0c:01 02:aa:00:00:0c:02", twoDisks...))
	assert.Equal(t, []string{"north-1.example.com", "sda", "nosmt", "data*"}, slices.Concat([]string{d.Hostname, osDisk(d)}, d.Settings.Kargs, d.Settings.SavePartitions))
	contains(t, strings.ToLower(profiles(config)), "address1=2001:db8::c1/64", "02:aa:00:00:0c:02")
	d, _ = mustRender(t, fleet, machine("02:aa:00:00:0d:01", twoDisks...))
	assert.Equal(t, "south-1 sdb", d.Hostname+" "+osDisk(d))
}

func TestNMStateConfigJoinsItsHost(t *testing.T) {
	const config = `kind: NMStateConfig
metadata: {name: net, labels: {agent-install.openshift.io/bmh: node-1}}
spec:
  interfaces: [{name: up, macAddress: "02:00:00:00:00:02"}]
  config: {interfaces: [{name: up, ipv4: {address: [{ip: 192.0.2.9, prefix-length: 24}]}}]}
`
	host := func(name, mac, more string) string {
		return fmt.Sprintf("---\nkind: BareMetalHost\nmetadata: {name: %s}\nspec: {bootMACAddress: '02:00:00:00:00:%s', %s}\n", name, mac, more)
	}
	for name, c := range map[string]struct{ input, hostname string }{
		"alone":    {config, ""},
		"by MAC":   {config + host("other", "02", ""), "other"},
		"by label": {config + host("node-1", "01", ""), "node-1"},
	} {
		fleet, _ := mustImport(t, c.input)
		d, rendered := mustRender(t, fleet, machine("02:00:00:00:00:01 02:00:00:00:00:02", twoDisks[0]))
		assert.Equal(t, c.hostname, d.Hostname, name)
		assert.Len(t, fleet.Rows(), 1, name)
		contains(t, profiles(rendered), "address1=192.0.2.9/24")
	}
	fleet, _ := mustImport(t, config+host("in-use", "02", "externallyProvisioned: true")+host("new", "03", ""))
	assert.Equal(t, rules.Refuse, fleet.Decide(machine("02:00:00:00:00:02", twoDisks[0])).Action)
}

func TestHostsWithOnlyABMCGetRows(t *testing.T) {
	fleet, _ := mustImport(t, "kind: BareMetalHost\nmetadata: {name: node-1}\nspec: {bmc: {address: 'redfish://192.0.2.101'}}")
	assert.Equal(t, "hostname,bmc,imported\nnode-1,redfish://192.0.2.101,metal3-node-1\n", readAll(t, fleet, "machines.csv"))
}
