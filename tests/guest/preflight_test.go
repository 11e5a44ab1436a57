package guest

import (
	"regexp"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

const preflightRule = `name: all
disks: {os: {}}
install: {image: {file: /lab/small.raw, insecure: true}, after: stay}
nics:
  uplink: {match: {mac: ["52:54:00:00:01:01", "52:54:00:00:01:03"]}, count: 2}
network:
  bond0: {ports: uplink, mode: 802.3ad, options: {lacp_rate: fast, miimon: 100}}
  bond0.40: {parent: bond0, id: 40, addresses: [192.0.2.7/24, "2001:db8::7/64"], gateway: [192.0.2.1, "2001:db8::1"], dns: [192.0.2.1]}
preflight:
  network: true
  resolve: [apj.example.test]
  reach: ["http://api.example.test:8080/missing"]
  ntp: [192.0.2.1]
`

// Two of the guest's ports go into a network namespace, where they are the switch with the site's servers.
// Each run shows one fault of the rule or the switch, which is then fixed.
const preflightJob = `
port() { grep -lx "52:54:00:00:$1" /sys/class/net/*/address | cut -d/ -f5; }
switch() { ip netns exec switch "$@"; }
ip netns add switch
ip link set "$(port 02:01)" name Ethernet1 netns switch
ip link set "$(port 02:02)" name Ethernet2 netns switch
switch sh -e <<'END'
ip link set lo up
ip link add lag address 52:54:00:00:02:01 type bond mode 802.3ad lacp_rate fast miimon 100
ip link set Ethernet1 master lag
ip link set Ethernet2 up
ip link add link lag name site type vlan id 40
ip link set lag up
ip link set site up
ip address add 192.0.2.1/24 dev site
ip address add 2001:db8::1/64 dev site nodad
cp -r dns /run
/run/dns/ld-linux* --library-path /run/dns /run/dns/dnsmasq --no-daemon --conf-file= --no-resolv --no-hosts \
	--local=/#/ --host-record=api.example.test,192.0.2.1 &
busybox httpd -p 8080 -h /run
chronyd -x -u root 'local stratum 8' allow 'cmdport 0' 'pidfile /run/chronyd.pid'
printf 'configure system hostname leaf-b\nconfigure lldp tx-interval 2\nconfigure lldp portidsubtype ifname\n' > /run/lldpd.conf
lldpd -I Ethernet2 -O /run/lldpd.conf
END

mkdir -p /run/dbus
dbus-daemon --system
NetworkManager
nm-online --quiet --timeout=120
rule=fleet/rules/all.yaml
fails() {
	try "$1" piezo install --fleet fleet
	cmp -n 32M "$(disk OS)" /dev/zero
	ip -o -4 address > "$1.addresses"
}

fails unplugged
sed -i s/01:03/01:02/ $rule
fails partner
switch ip link set Ethernet2 down
switch ip link set Ethernet2 master lag
sed -i 's/192.0.2.1,/192.0.2.9,/' $rule
fails gateway
sed -i s/192.0.2.9/192.0.2.1/ $rule
switch ip address add 192.0.2.7/24 dev site
switch ip address add 2001:db8::7/64 dev site nodad
fails duplicate
switch ip address del 192.0.2.7/24 dev site
switch ip address del 2001:db8::7/64 dev site

try waiting piezo install --fleet fleet --wait &
until grep -qs 'apj.example.test' waiting.stderr; do kill -0 $!; sleep 1; done
cmp -n 32M "$(disk OS)" /dev/zero
sed -i s/apj/api/ $rule
wait $!
`

func TestPreflightStopsAnInstallUntilTheNetworkWorks(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	facts := inspect.Facts{Disks: []inspect.Disk{{Name: "os", Transport: "nvme", Size: 20e9, Serial: "OS"}}}
	for _, port := range [][2]string{{"dhcp", "00:01"}, {"a", "01:01"}, {"b", "01:02"}, {"loose", "01:03"}, {"switch-a", "02:01"}, {"switch-b", "02:02"}} {
		facts.NICs = append(facts.NICs, inspect.NIC{Name: port[0], MAC: "52:54:00:00:" + port[1], Speed: 10000, Carrier: new(port[0] != "loose")})
	}
	g := lab.NewGuest(t, facts)
	g.Write("fleet/fleet.yaml", "version: 1\nname: site\n")
	g.Write("fleet/rules/all.yaml", preflightRule)
	g.Net = lab.NewNet(t)
	// The lab's system has no DNS server, so the guest borrows this host's, with its libraries.
	g.Net.Run("sh", "-ec", `mkdir "$0"; cp -L /usr/sbin/dnsmasq $(ldd /usr/sbin/dnsmasq | grep -o '/[^ ]*') "$0"`, g.Share+"/dns")
	boot := g.Job(preflightJob)
	cable := func(from, to string) string { return "socket,localaddr=127.0.0.1:" + from + ",udp=127.0.0.1:" + to }
	boot.Netdevs = map[string]string{
		"a": cable("7001", "7002"), "switch-a": cable("7002", "7001"),
		"b": cable("7003", "7004"), "switch-b": cable("7004", "7003"),
	}
	g.Start(boot).Wait()

	for _, c := range []struct{ run, cause string }{
		{"unplugged", `\(52:54:00:00:01:03\) of bond0 has no link`},
		{"partner", `\(52:54:00:00:01:02\) of bond0 has no LACP partner; LLDP shows that it is cabled to the switch "leaf-b", port "Ethernet2"`},
		{"gateway", `the gateway 192.0.2.9 does not answer on bond0.40`},
		{"duplicate", `the address 192.0.2.7 of bond0.40 is already used by the host with the MAC 52:54:00:00:02:01`},
		{"duplicate", `the address 2001:db8::7 of bond0.40 is already used by the host with the MAC 52:54:00:00:02:01`},
	} {
		if result := g.Result(c.run); result.Code != 1 || !regexp.MustCompile(c.cause).MatchString(result.Stderr) {
			t.Errorf("%s: want exit code 1 and %q, got %v", c.run, c.cause, result)
		}
		if addresses := g.Read(c.run + ".addresses"); !regexp.MustCompile(`inet 10\.0\.2\.`).MatchString(addresses) || regexp.MustCompile(`192\.0\.2\.`).MatchString(addresses) {
			t.Errorf("%s: the earlier network is not back:\n%s", c.run, addresses)
		}
	}
	result := g.Result("waiting")
	if result.Code != 0 || !regexp.MustCompile(`DNS\s+server\s+192.0.2.1\s+does\s+not\s+know\s+the\s+name\s+apj`).MatchString(result.Stderr) {
		t.Errorf("want a wrong name and then an install, got %v", result)
	}
	if _, err := g.ReadFile("os", "boot", "/"+inspect.StampFile); err != nil {
		t.Errorf("the machine was not installed: %v", err)
	}
}
