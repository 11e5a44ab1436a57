package guest

import (
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
)

const trunkRule = `name: all
disks: {os: {}}
install: {after: poweroff}
nics: {uplink: {count: 2}}
network:
  bond0: {type: bond, ports: uplink}
  bond0.120: {parent: bond0, id: 120, addresses: ["{{ .vars.ip }}/24"], gateway: 192.0.2.1}
preflight: {network: true, reach: ["tcp://192.0.2.1:9418"]}
`

// The switch carries only VLAN 120 and has no DHCP, so git is reachable only over each machine's own network.
func TestOneISOInstallsMachinesWithoutDHCP(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s := newSite(t)
	cables := s.net.Trunk(120, "192.0.2.1/24", "a", "b")
	s.net.Start("git", "daemon", "--export-all", "--reuseaddr", "--base-path="+s.dir)
	s.awaitPort("9418")
	s.write("fleet/fleet.yaml", "version: 1\nname: rack\n")
	s.write("fleet/rules/all.yaml", trunkRule)
	s.write("fleet/machines.csv", "serial,hostname,ip\nRACK01,before-1,192.0.2.11\nRACK02,before-2,192.0.2.12\n")
	s.push("Describe the rack")
	s.sh(`mkdir bin; cp "$1" bin; PATH=$PWD/bin:$PATH "${@:2}"`, append([]string{lab.File(t, "coreos-installer")},
		s.net.Command(lab.Piezo(t), "live", "iso", lab.File(t, "live.iso"), "--out", "piezo.iso",
			"--fleet", "git://192.0.2.1/fleet.git", "--embed=network", "--agent-image", "self").Args...)...)
	s.sh(`sed -i s/before/after/ fleet/machines.csv`)
	commit := s.push("Rename the machines")

	for _, n := range []string{"1", "2"} {
		g := lab.NewGuest(t, inspect.Facts{
			System: inspect.System{Serial: "RACK0" + n},
			Memory: 4 << 30,
			Disks:  []inspect.Disk{{Name: "os", Transport: "nvme", Size: 480e9, Serial: "NV0" + n}},
			NICs:   []inspect.NIC{{Name: "a", MAC: "b4:96:91:00:0" + n + ":01"}, {Name: "b", MAC: "b4:96:91:00:0" + n + ":02"}},
		})
		g.Net, g.Limit = s.net, 30*time.Minute
		session := g.Start(vm.Boot{ISO: s.path("piezo.iso"), Order: []string{vm.ISO}, Netdevs: cables})
		session.Expect(`network from the embedded fleet`)
		session.Expect(`INF installing.*` + commit)
		session.Wait()
		stamp, err := g.ReadFile("os", "boot", "/"+inspect.StampFile)
		if err != nil {
			t.Fatal(err)
		}
		wantTexts(t, "the stamp", stamp, "after-"+n)
	}
}
