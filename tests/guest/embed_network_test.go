package guest

import (
	"path/filepath"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
)

const trunkRule = `name: all
disks: {os: {}}
install: {image: {file: /mnt/small.raw, insecure: true}, after: poweroff}
nics: {uplink: {count: 2}}
network:
  bond0: {type: bond, ports: uplink}
  bond0.120: {parent: bond0, id: 120, addresses: ["{{ .vars.ip }}/24"], gateway: 192.0.2.1}
preflight: {network: true, reach: ["tcp://192.0.2.1:9418"]}
`

// useTrunk moves the site to a new switch that carries only VLAN 120 and has no DHCP, and serves git there.
// It returns the cables for one guest, because the lab's switch serves only one at a time.
func (s *site) useTrunk() map[string]string {
	s.t.Helper()
	s.net = lab.NewNet(s.t)
	cables := s.net.Trunk(120, "192.0.2.1/24", "a", "b")
	s.net.Start("git", "daemon", "--export-all", "--reuseaddr", "--base-path="+s.dir)
	s.awaitPort("9418")
	return cables
}

// The machines can reach git only over their own network.
func TestOneISOInstallsMachinesWithoutDHCP(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s := newSite(t)
	s.useTrunk()
	s.write("fleet/fleet.yaml", "version: 1\nname: rack\n")
	s.write("fleet/rules/all.yaml", trunkRule)
	s.write("fleet/machines.csv", "serial,hostname,ip\nRACK01,before-1,192.0.2.11\nRACK02,before-2,192.0.2.12\n")
	s.push("Describe the rack")
	// The OS image is mounted after piezo's container has started, like a stick that someone plugs in late.
	s.write("mount.sh", "#!/bin/bash\nmodprobe -a 9pnet_virtio 9p && mount -t 9p -o trans=virtio,msize=512000 os /mnt\n")
	osShare := []string{"-virtfs", "local,security_model=none,readonly=on,mount_tag=os,path=" + filepath.Dir(lab.File(t, "small.raw"))}
	s.useBinary()
	s.sh(`"$@"`, s.net.Command("piezo", "live", "iso", lab.File(t, "live.iso"), "--out", "piezo.iso",
		"--fleet", "git://192.0.2.1/fleet.git", "--embed=network", "--agent-image", "self", "--pre-install", "mount.sh").Args...)
	s.sh(`sed -i s/before/after/ fleet/machines.csv`)
	commit := s.push("Rename the machines")

	for _, n := range []string{"1", "2"} {
		t.Run("RACK0"+n, func(t *testing.T) {
			t.Parallel()
			s := s.in(t)
			cables := s.useTrunk()
			g := lab.NewGuest(t, inspect.Facts{
				System: inspect.System{Serial: "RACK0" + n},
				Memory: 4 << 30,
				Disks:  []inspect.Disk{{Name: "os", Transport: "nvme", Size: 480e9, Serial: "NV0" + n}},
				NICs:   []inspect.NIC{{Name: "a", MAC: "b4:96:91:00:0" + n + ":01"}, {Name: "b", MAC: "b4:96:91:00:0" + n + ":02"}},
			})
			g.Net = s.net
			session := g.Start(vm.Boot{ISO: s.path("piezo.iso"), Order: []string{vm.ISO}, Netdevs: cables, Extra: osShare})
			session.Expect(`network from the embedded fleet`)
			session.Expect(`INF installing.*` + commit)
			session.Wait()
			stamp, err := g.ReadFile("os", "boot", "/"+inspect.StampFile)
			s.check(err)
			wantTexts(t, "the stamp", stamp, "after-"+n)
			wantTexts(t, "the switch's ARP table", s.net.Run("ip", "neighbour"), "192.0.2.1"+n+" ")
		})
	}
}
