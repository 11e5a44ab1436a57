package rules

import (
	"strings"
	"testing"
)

// FuzzFleet gives whole fleets to the loader, and so reaches the parser of every key.
func FuzzFleet(f *testing.F) {
	const fleet = "-- fleet.yaml --\nname: dc1\n"
	for _, seed := range []string{
		"name: a\nprotect: [{serial: [\"'007\", none]}, {fs_type: zfs_member}]\ninstall: {ignition_spec: 3.4.0, confirm: true, kargs: [a=1, a=2]}\n",
		"name: a\npreflight: {network: true, resolve: [a.example.com], reach: ['tcp://a:22', 'https://b/c'], ntp: [192.0.2.1]}\n",
		"name: a\ntemplates: [{path: a.bu, raw: true, files_dir: b}, '{{ .system.serial }}.bu']\n",
		"name: a\nnics: {up: {count: 2, pick: largest}}\nnetwork:\n  b: {type: bond, ports: up, mode: 802.3ad, options: {miimon: 100, lacp_rate: 1}}\n" +
			"  'v{{ 7 }}': {parent: b, id: 7, addresses: ['{{ cidrhost \"192.0.2.0/24\" 7 }}/32'], gateway: 192.0.2.1, routes: [{to: '::/0', metric: 1}]}\n",
		"name: a\nmatch: {vars.state: old}\nretire: {disks: all, method: full}\n-- machines.csv --\nserial,state\n7XK2P93,old\n",
		"name: a\n" + fleet + "samples: 's/{{ .vars.model }}.json'\ncolumns: {serial: Tag}\n-- machines.csv --\nTag,model\n7XK2P93,m\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, archive string) {
		// The fuzzer must not choose which files are written or read.
		names := strings.NewReplacer("-- fleet.yaml --\n", "", "-- machines.csv --\n", "")
		if rest := strings.ToLower(names.Replace(archive)); strings.Contains(rest, "--") || strings.Contains(rest, "include") {
			t.Skip()
		}
		d := load(t, archive).Decide(server())
		if d.Action == Refuse != d.Problems.Fatal() {
			t.Errorf("the action is %s beside %v", d.Action, d.Problems)
		}
	})
}
