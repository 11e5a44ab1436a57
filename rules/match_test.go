package rules

import (
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/nodes"
)

func TestMatchers(t *testing.T) {
	facts := server(
		with(disk("sda", 1, "sata", 240_057_409_536), func(d *inspect.Disk) {
			d.Model, d.WWN, d.Links = "Samsung SSD 870 EVO", "0x5000c500a1b2c3d4", []string{"/dev/disk/by-path/pci-0000:00:17.0-ata-1"}
		}),
		disk("sdb", 2, "sas", 8000*gb), disk("sdc", 3, "sas", 8000*gb),
		with(disk("sdd", 4, "usb", 64*gb), func(d *inspect.Disk) { d.Live = true }),
	)
	for match, want := range map[string]bool{
		`system.product: "PowerEdge R7*"`: true, `system.product: " poweredge_r750 "`: true, `system.product: PowerEdge`: false,
		`system.product: "*R7[0-4]0"`: false, `system.product: "*R7[!0-4]?"`: true, `system.product: 'PowerEdge R75\*'`: false,
		`System.Vendor: [HPE, "Dell*"]`: true, `system: {vendor: Dell Inc., serial: 7xk2p93}`: true,
		`system.vendor: {not: HPE}`: true, `system.vendor: {not: [HPE, "Dell*"]}`: false,
		`system.serial: {regex: "^7X"}`: true, `system.serial: {regex: "^7x"}`: false, `system.serial: {regex: X, not: "*93"}`: false,
		`system.sku: "*"`: false, `system.sku: {not: x}`: false, `system.sku: {exists: false}`: true, `system.sku: [x, {exists: false}]`: true,
		`system.asset_tag: 0012345`: true, `system.asset_tag: 12345`: false, `system.asset_tag: 5349`: false,
		`system.uuid: D4C3B2A1-F6E5-EB11-8000-020000AABB01`: true, `system.virtual: no`: true, `firmware.tpm: True`: true,
		`memory: ">= 128GiB"`: true, `memory: 256GiB`: true, `memory: 256GB`: false, `memory: "> 256GiB"`: false, `memory: 128 gib..1 TB`: true,
		`cpu.cores: 32`: true, `cpu.cores: "< 32"`: false, `cpu.cores: 16..32`: true, `cpu.cores: "!= 32"`: false, `cpu.threads: "< 99"`: false,
		`cpu.flags: vmx`: true, `cpu.flags: {not: vmx}`: false, `all: [{cpu.flags: vmx}, {cpu.flags: sev}]`: false,
		`any: [{cpu.arch: aarch64}, {firmware.mode: uefi}]`: true, `any: [{cpu.arch: aarch64}, {firmware.mode: bios}]`: false,
		`disks: {match: {size: 240GB}}`: true, `disks: {match: {size: "== 240GB"}}`: false, `disks: {match: {size: 236GB}}`: false,
		`disks: {match: {rotational: true, size: ">= 4TB"}, count: 2}`: true, `disks: {match: {rotational: true}, count: ">= 8"}`: false,
		`disks: {count: 3}`: true, `disks: {match: {transport: usb}}`: false, `disks: {match: {live: true}}`: true,
		`disks: {match: {transport: nvme}, count: 0}`: true, `disks: {match: {model: Samsung_SSD_870*}}`: true,
		`disks: {match: {wwn: 0x5000C500A1B2C3D4}}`: true, `disks: {match: {wwn: naa.5000c500a1b2c3d4}}`: true,
		`disks: {match: {path: "*-ata-1"}}`: true, `disks: {match: {paths: ">= 2"}}`: false, `disks: {match: {stamp: {exists: true}}}`: false,
		`nics: {match: {mac: 52:54:00:12:34:56}}`: true, `nics: {match: {mac: 5254.0012.3457}}`: true, `nics: {match: {mac: "52-54-00-*"}, count: 3}`: true,
		`nics: {match: {speed: 25G}, count: 2}`: true, `nics: {match: {speed: ">= 25000"}, count: 2}`: true, `nics: {match: {speed: "< 1Gbit/s"}}`: false,
		`nics: {match: {carrier: true}, count: 2}`: true, `nics: {match: {name: enp1s0f0}}`: true, `nics: {match: {addresses: 192.0.2.0/24}}`: true,
		`nics: {match: {lldp.switch: leaf-a, lldp.port: "Ethernet*7", lldp.vlans: 120}}`: true,
		`pci: {match: {vendor: 0x10DE, class: "03*"}}`:                                   true,
		`vars.rack: R4`: true, `vars.unit: ">= 10"`: true, `vars.unit: 1..9`: false, `vars: {site: ber}`: true, `vars.net.id: 7`: true, `vars.gpu: {exists: false}`: true,
	} {
		f := load(t, "name: a\nmatch: {"+match+"}\n"+`-- fleet.yaml --
name: dc1
defaults: {vars: {site: ber, rack: none, net: {id: 7}}}
-- machines.csv --
serial,Rack,unit,gpu
7XK2P93,r4,12,
`)
		d := f.Decide(facts)
		if got := len(d.Rules) == 1; got != want || len(f.Problems) > 0 {
			t.Errorf("%s: got %v: %v %v", match, got, d.Explain().Rules, f.Problems)
		}
	}
}

func TestBrokenMatchers(t *testing.T) {
	for match, says := range map[string]string{
		`memory: 128`:                       `3:11: the size "128" needs a unit`,
		`memory: 1..2TB`:                    `the size "1" needs a unit`,
		`memory: 128G`:                      "ambiguous unit",
		`memory: 1,92TB`:                    "is not a size",
		`memory: 2TB..1TB`:                  "runs backwards",
		`memory: "=> 1TB"`:                  "is not a size",
		`cpu.cores: many`:                   "is not a number",
		`system.prodcut: x`:                 `3:3: unknown fact "system.prodcut"; did you mean "system.product"?`,
		`product: x`:                        `did you mean "system.product"?`,
		`system: Dell`:                      "is a group of facts",
		`system.serial:`:                    "the value is missing",
		`system.serial: []`:                 "no value to match",
		`system.serial: ""`:                 "an empty pattern",
		`system.serial: "[a"`:               "not a valid pattern",
		`system.serial: {regex: "("}`:       "missing closing )",
		`system.serial: {regexp: a}`:        `did you mean "regex"?`,
		`system.serial: "{{ .x }}"`:         "actions are not allowed",
		`firmware.version: ">= 2.1"`:        "is compared as text",
		`firmware.tpm: maybe`:               "neither true nor false",
		`disks: {transport: nvme}`:          "write disks: {match:",
		`disks: {count: 1.5}`:               "a whole number",
		`nics: {match: {mac: 41135085296}}`: "is a number, not a MAC",
		`nics: {match: {speed: fast}}`:      "is not a speed",
		`any: []`:                           "the value is missing",
	} {
		f := load(t, "name: a\nmatch:\n  "+match+"\n")
		if f.Problems.ExitCode() != 2 || !strings.Contains(f.Problems.Error(), says) || !strings.HasPrefix(f.Problems.Error(), "rules/a.yaml:3:") {
			t.Errorf("%s: got %q, want %q", match, f.Problems, says)
		}
	}
}

func TestExplanationNamesTheFact(t *testing.T) {
	d := mustInstall(t, `
- {name: big, match: {cpu.arch: x86_64, disks: {match: {size: ">= 240GiB", rotational: false}}}}
- {name: hpe, match: {system.vendor: HPE, system.sku: "x*"}}
- {name: small, match: {firmware.mode: uefi}, disks: {os: {match: {transport: sata}, pick: smallest}}, protect: {serial: sdc}}
`, server(disk("sda", 1, "sata", 240_057_409_536), disk("sdb", 2, "sata", 250*gb), disk("sdc", 3, "sas", 100*gb), disk("sdd", 4, "sas", 100*gb)))
	var lines []string
	for _, r := range d.Explain().Rules {
		lines = append(lines, r.Name+": "+strings.Join(r.Reasons, " | "))
	}
	for _, v := range d.Explain().Disks {
		lines = append(lines, v.Disk.Name+" "+v.Role+": "+strings.Join(v.Reasons, " | "))
	}
	expect(t, strings.Join(lines, "\n"), `small: firmware.mode is "uefi"
big: disks: 0 of 4 match, wanted >= 1 (sda: size is 240.1 GB (223.6 GiB), wanted >= 240GiB)
hpe: system.vendor is "Dell Inc.", wanted "HPE" | system.sku is absent, wanted "x*"
sda os: transport is "sata"; pick: smallest of 2 candidates
sdb : not os: it matches, but pick: smallest chose sda (SDA)
sdc : protected at rules/a.yaml:4:113: serial is "SDC"
sdd : not os: transport is "sas", wanted "sata"`)
}

func FuzzMatch(f *testing.F) {
	for _, seed := range []string{
		`{system.product: "Power*", memory: ">= 1GiB"}`, `any: [{cpu.flags: {not: [a, {regex: b}]}}, {vars.x: 1..2}]`,
		`disks: [{match: {size: 1TB, stamp: {fleet: x}}, count: 1..3}]`, `nics: {match: {mac: "52:*", lldp: {exists: true}}}`,
	} {
		f.Add(seed)
	}
	m := newMachine(server())
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := yamldoc.Parse("f", []byte(text))
		for _, n := range documents {
			var problems problem.List
			var got machineMatch
			got.decode(newDecoder(nodes.Reader{File: "f", Problems: &problems}, &slowFacts{}, &match.Budget{}), n)
			if got.Broken != problems.Fatal() {
				t.Errorf("broken is %v beside %v", got.Broken, problems)
			}
			if !got.Holds(m.subject) && len(got.Reasons(m.subject)) == 0 {
				t.Error("a miss has no reason")
			}
		}
	})
}

// The index may skip only rules that do not match.
func TestIndexedRulesMatch(t *testing.T) {
	d := mustInstall(t, `
- {name: serial, match: {system.serial: 7xk2p93, vars.rack: r4}}
- {name: list, match: {system.serial: [OTHER1, 7XK2P93]}}
- {name: list and pattern, match: {system.serial: [OTHER1, "7X*"]}}
- {name: uuid, match: {system.uuid: D4C3B2A1-F6E5-EB11-8000-020000AABB01}}
- {name: disk, match: {disks: {match: {serial: nvme0n1}}}}
- {name: no such disk, match: {disks: {match: {serial: OTHER1}, count: 0}}}
- {name: mac, match: {nics: {match: {mac: 5254.0012.3457}}}}
- {name: any, match: {any: [{system.serial: OTHER1}, {cpu.cores: 32}]}}
- {name: var, match: {vars.rack: R4}}
- {name: other, match: {disks: {match: {serial: OTHER1}}}}
-- machines.csv --
serial,rack
7XK2P93,r4
`, server())
	expect(t, strings.Join(d.Rules, ","), "any,disk,list,list and pattern,mac,no such disk,serial,uuid,var")
}

func TestRegexLimit(t *testing.T) {
	for name, regexes := range map[string]string{
		"one":              `{regex: "` + strings.Repeat("[a-z]{1000}", 5000) + `"}`,
		"many":             strings.Repeat(`{regex: "[a-z]{1000}"},`, 2500),
		"repeated unicode": strings.Repeat(`{regex: '^\pL{900}$'},`, 400),
		"unicode":          `{regex: '` + strings.Repeat(`\pL`, 19000) + `'}`,
	} {
		problems := load(t, "name: a\nmatch: {system.serial: ["+regexes+"]}").Problems
		if len(problems) != 1 || problems.ExitCode() != 2 || !strings.Contains(problems.Error(), "limit of 500,000") {
			t.Errorf("%s: got %.300s", name, problems.Error())
		}
	}
}
