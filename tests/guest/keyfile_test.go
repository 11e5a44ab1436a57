package guest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/render"
	"example.com/piezo/rules"
	"example.com/piezo/tests/lab"
)

const everyInterface = `name: net
nics:
  lan: {match: {mac: "52:54:00:00:00:01"}}
  pair: {match: {mac: "52:54:00:00:01:*"}, count: 2}
network:
  lan: {ports: lan, dhcp: true, ipv6: auto}
  tagged: {parent: lan, id: 7, addresses: [198.51.100.7/24]}
  bond0: {type: bond, ports: pair, mode: active-backup, options: {miimon: 140}, mtu: 9000}
  bond0.40: {parent: bond0, id: 40}
  br0:
    type: bridge
    ports: [bond0.40]
    mtu: 9000
    addresses: [192.0.2.7/24, "2001:db8::7/64"]
    gateway: [192.0.2.1, "2001:db8::1"]
    dns: [192.0.2.53, "2001:db8::53"]
    search: [example.com]
    routes:
      - {to: 10.8.0.0/16, via: 192.0.2.2, metric: 50, table: 9}
      - {to: "2001:db8:9::/48", metric: 60}
`

// NetworkManager's parser only warns of much, so the job prints back what it understood.
const networkManagerJob = `
for f in examples/*; do
	nmcli --offline connection modify connection.zone parsed < "$f" > "parsed-${f#*/}"
done

mkdir -p /run/dbus /run/NetworkManager/system-connections
install -m 600 own/* /run/NetworkManager/system-connections
dbus-daemon --system
NetworkManager
for _ in $(seq 60); do
	[ "$(nmcli -g STATE connection 2> /dev/null | grep -cx activated)" = "$(ls own | wc -l)" ] && break
	sleep 1
done
{
	nmcli -g NAME,STATE connection
	ip -o -d link
	ip -o address
	ip route show table all
	cat /proc/net/bonding/bond0 /run/NetworkManager/resolv.conf
} > state
`

func plannedKeyfiles(t *testing.T, dir string, facts *inspect.Facts) []render.File {
	t.Helper()
	renderer, err := render.New(render.Options{Sealed: true})
	if err != nil {
		t.Fatal(err)
	}
	fleet := rules.Load(rules.Checkout{Dir: dir}, func(string) (rules.Checkout, error) { return rules.Checkout{}, fs.ErrNotExist })
	plan := install.NewPlan(fleet, renderer, facts)
	if plan.Config == nil {
		t.Fatalf("%s: %v", dir, plan.Problems)
	}
	return plan.Config.Network
}

func TestNetworkManagerLoadsKeyfiles(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	facts := inspect.Facts{Version: 1, NICs: []inspect.NIC{
		{Name: "a", MAC: "52:54:00:00:01:02"}, {Name: "b", MAC: "52:54:00:00:00:01"}, {Name: "c", MAC: "52:54:00:00:01:01"},
	}}
	g := lab.NewGuest(t, facts)
	g.Write("fleet/fleet.yaml", "version: 1\nname: net\n")
	g.Write("fleet/rules/net.yaml", everyInterface)
	facts.Disks = []inspect.Disk{{Name: "sda", Path: "/dev/disk/by-id/ata-a", Size: 1e11, Content: inspect.Empty}}
	own := plannedKeyfiles(t, filepath.Join(g.Share, "fleet"), &facts)
	for _, file := range own {
		g.Write("own/"+file.Name, string(file.Data))
	}

	examples := map[string]string{}
	recorded, _ := filepath.Glob(filepath.Join(lab.Root(t), "examples/*/facts/*.json"))
	for _, path := range recorded {
		machine, err := inspect.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range plannedKeyfiles(t, filepath.Dir(filepath.Dir(path)), machine) {
			name := fmt.Sprintf("%.4x-%s", sha256.Sum256(file.Data), file.Name)
			examples[name] = string(file.Data)
			g.Write("examples/"+name, examples[name])
		}
	}
	if len(examples) == 0 {
		t.Fatal("the examples have no keyfiles")
	}
	t.Logf("%d different keyfiles from %d recorded machines", len(examples), len(recorded))
	g.Run(networkManagerJob)

	respell := strings.NewReplacer("master=", "controller=", "slave-type=", "port-type=", "-slaves=", "-ports=")
	for name, text := range examples {
		parsed := strings.Split(strings.ToLower(respell.Replace(g.Read("parsed-"+name))), "\n")
		for line := range strings.SplitSeq(strings.ToLower(respell.Replace(text)), "\n") {
			if line != "stp=true" /* a default, so left out */ && !slices.Contains(parsed, line) {
				t.Errorf("%s: NetworkManager lost %q:\n%s", name, line, strings.Join(parsed, "\n"))
			}
		}
	}

	state := g.Read("state")
	wanted := []string{
		`bond0: .* mtu 9000 .* link/ether 52:54:00:00:01:01 `, `MII Polling Interval \(ms\): 140`,
		`Permanent HW addr: 52:54:00:00:01:01`, `Permanent HW addr: 52:54:00:00:01:02`,
		`bond0.40@bond0: .* mtu 9000 .* master br0 .* id 40 `, `br0: .* mtu 9000 .* link/ether 52:54:00:00:01:01 `,
		`tagged@.* link/ether 52:54:00:00:00:01 .* id 7 `, `tagged +inet 198.51.100.7/24`, `inet 10\.0\.\d+\.\d+/24 .* dynamic`,
		`br0 +inet 192.0.2.7/24`, `br0 +inet6 2001:db8::7/64`, `default via 192.0.2.1 dev br0`, `default via 2001:db8::1 dev br0`,
		`10.8.0.0/16 via 192.0.2.2 dev br0 table 9 .*metric 50`, `2001:db8:9::/48 dev br0 .*metric 60`,
		`search .*example.com`, `nameserver 192.0.2.53`, `nameserver 2001:db8::53`,
	}
	for _, file := range own {
		wanted = append(wanted, `(?m)^`+strings.TrimSuffix(file.Name, ".nmconnection")+`:activated`)
	}
	for _, want := range wanted {
		if !regexp.MustCompile(want).MatchString(state) {
			t.Errorf("nothing matches %s", want)
		}
	}
	if t.Failed() {
		t.Log(state)
	}
}
