package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/internal/text/expand"
)

const installs = "install os=nvme0n1"

func TestLayersMerge(t *testing.T) {
	d := mustInstall(t, `
- name: alpha
  overrides: zulu
  hostname: "{{ .vars.prefix }}-{{ .vars.rack }}-{{ .system.serial | lower }}"
  vars: {prefix: "{{ .vars.kind }}x", kind: osd, ntp: [b, c], net: {mtu: 9000}}
  templates: [t/alpha.bu, t/base.bu]
  install: {kargs: [b, a]}
- {name: zulu, hostname: z, templates: t/zulu.bu, labels: {example.com/host: "{{ .hostname }}"}}
- {name: mike, vars: {id: 0x1F, flag: no, mac: 52:54:00:12:34:56, n: 1e10}}
-- fleet.yaml --
name: dc1
defaults:
  vars: {Rack: none, kind: web, ntp: [a, b], net: {mtu: 1500, vlan: 7}}
  templates: [./t/base.bu]
  install: {kargs: [a], after: stay}
-- machines.csv --
serial,rack,braces
7XK2P93,r4,{{ .hostname }}
`, server())
	expect(t, d.Rules, "[mike zulu alpha]")
	expect(t, d.Labels, "map[example.com/host:osdx-r4-7xk2p93]")
	expect(t, d.Data["vars"], "map[Rack:r4 braces:{{ .hostname }} flag:no id:0x1F kind:osd mac:52:54:00:12:34:56 n:1e10 net:map[mtu:9000 vlan:7] ntp:[a b c] prefix:osdx rack:r4]")
	expect(t, fmt.Sprint(d.Settings.Kargs, d.Settings.Generation, " ", d.Settings.After), "[a b] 1 stay")
	var inputs []string
	for _, in := range d.Templates {
		inputs = append(inputs, fmt.Sprintf("%s %s %q", in.Name, in.Layer, in.Overrides))
	}
	expect(t, inputs, `[t/zulu.bu zulu [""] t/alpha.bu alpha ["" "zulu"] t/base.bu alpha ["" "zulu"]]`)
}

func TestVarsRememberThatTheyAreHardwareText(t *testing.T) {
	d := mustInstall(t, "name: a\nvars: {own: x, a: '{{ .vars.own }}', b: '{{ .system.product }}', c: '{{ .vars.b | lower }}'}", server())
	vars := d.Data["vars"].(expand.Data)
	expect(t, fmt.Sprintf("%T %T %T", vars["a"], vars["b"], vars["c"]), "string expand.Reported expand.Reported")
}

func TestLayers(t *testing.T) {
	runScenarios(t, []scenario{
		{"defaults alone match nothing", "", nil, "refuse 3", "no rule matches"},
		{"a conflict names both", "[{name: a, hostname: x},\n {name: b, hostname: y}]", nil, "refuse 2", `rules/a.yaml:2:22: rule "b" and rule "a" (rules/a.yaml:1:22) give hostname different values`},
		{"equal values do not conflict", "[{name: a, disks: {os: {pick: first, erase: any}}}, {name: b, disks: {os: {erase: 'any', pick: first}}}]", nil, installs, ""},
		{"equal results do not conflict", "[{name: a, hostname: 7xk2p93}, {name: b, hostname: '{{ .system.serial | lower }}'}]", nil, installs, ""},
		{"a rule under another ending", "name: a\n-- rules/b.yaml.txt --\nname: b\n", nil, installs, "rules/b.yaml.txt: warning: this file is not read"},
		{"a misspelt column", "name: a\n-- machines.csv --\nserial,hostnme\n7XK2P93,x\n", nil, installs, `machines.csv:1:8: warning: the column "hostnme" is read as a var; if you meant hostname`},
		{"a role is one value", "[{name: a, disks: {os: {pick: first}}}, {name: b, disks: {os: {erase: any}}}]", nil, "refuse 2", "the disk role os different"},
		{"a third rule settles it", "[{name: a, hostname: x}, {name: b, hostname: y}, {name: c, hostname: z, overrides: [a, b]}]", nil, installs, ""},
		{"a third rule must override both", "[{name: a, hostname: x}, {name: b, hostname: y}, {name: c, hostname: z, overrides: [a]}]", nil, "refuse 2", `rule "c" and rule "b"`},
		{"nested vars conflict", "[{name: a, vars: {n: {x: 1}}}, {name: b, vars: {n: {x: 2}}}]", nil, "refuse 2", "vars.n.x different"},
		{"a list against text", "[{name: a, vars: {n: 1}}, {name: b, vars: {n: [1]}}]", nil, "refuse 2", "vars.n different"},
		{"a cycle of overrides", "[{name: a, overrides: b}, {name: b, overrides: a}]", nil, "refuse 2", "in a cycle: a, b"},
		{"an unknown override", "[{name: storage}, {name: b, overrides: storge}]", nil, "refuse 2", `did you mean "storage"?`},
		{"a repeated name", "name: a\n-- rules/x/b.YML --\nname: a\n", nil, "refuse 2", "rules/x/b.YML:1:7: a second rule"},
		{"none of a group", "[{name: a}, {name: b, group: role, match: {cpu.cores: 1}}]", nil, "refuse 3", `no rule of the group "role"`},
		{"two of a group", "[{name: a, group: role}, {name: b, group: role}]", nil, "refuse 4", "2 rules of the group"},
		{"require", "name: a\nrequire: {firmware.mode: bios}", nil, "refuse 4", `firmware.mode is "uefi", wanted "bios"`},
		{"match does not see a rule's vars", "[{name: a, vars: {x: 1}}, {name: b, match: {vars.x: 1}, require: {memory: 1GB}}]", nil, installs, "always absent"},
		{"a hostname from an absent fact", "name: a\nhostname: 'n-{{ .system.sku }}'", nil, "refuse 2", "rules/a.yaml:2:11: .system.sku is not set"},
		{"an empty result", "name: a\nvars: {x: '', y: '{{ .vars.x }}'}", nil, "refuse 2", "gives an empty result"},
		{"vars in a cycle", "name: a\nvars: {x: '{{ .vars.y }}', y: '{{ .vars.x }}'}", nil, "refuse 2", "itself depends on this value"},
		{"hardware text is checked as a kernel argument", "name: a\ninstall: {kargs: 'p={{ .system.product }}'}", nil, "refuse 2", "not a valid kernel argument"},
		{"a cell with a line break", "name: a\nvars: {x: '{{ .vars.k }}', y: 'a {{ .vars.x }}'}\n-- machines.csv --\nserial,k\n7XK2P93,\"a\nb\"\n", nil, "refuse 2", "line break"},
		{"keys as people type them", "\ufeffName: a\r\nInstall:\r\n  Save-Partitions: data\r\nVars:\r\n---\r\n", nil, installs, ""},
	})
}

func TestBrokenRules(t *testing.T) {
	for line, says := range map[string]string{
		"hostnme: x":                         `unknown key "hostnme"; did you mean "hostname"?`,
		"hostname: {{ .vars.x }}":            "quotes",
		"match:":                             "the conditions are missing",
		"disks: {os: {match: }}":             "the conditions are missing",
		"hostname: localhost":                "reserved name",
		"hostname: [a]":                      "expected a single value",
		"hostname: '{{ .x'":                  "",
		"group: '{{ .x }}'":                  "actions are not allowed",
		"disks: {OS: {}}":                    `be spelt "os"`,
		"disks: {os: {erase: all}}":          `did you mean "any"?`,
		"disks: {os: {count: 0}}":            "a role cannot take",
		"disks: {data: {luks: {tpm2: yes}}}": "luks is only for the role os",
		"disks: nvme":                        "must contain keys and values",
		"labels: {a b: c}":                   "not a valid Kubernetes label",
		"labels: {a: b c}":                   "not a valid label value",
		"templates: ../x.bu":                 "outside the repository",
		"templates: /etc/shadow":             "outside the repository",
		"install: {console: ttyUSB0}":        "not a valid console",
		"install: {kargs: ['a=$b']}":         "not a valid kernel argument",
		"install: {image: {sha256: ab}}":     "either url or file",
		"install: {image: {file: os.raw}}":   "not an absolute path",
		"install: {generation: 0}":           "not a whole number from 1",
		"install: {save_partitions: 'a,b'}":  "without commas",
	} {
		f := load(t, "name: a\n"+line+"\n")
		if got := f.Problems.Error(); f.Problems.ExitCode() != 2 || !strings.Contains(got, says) || !strings.HasPrefix(got, "rules/a.yaml:2") {
			t.Errorf("%s: got %q, want %q", line, got, says)
		}
	}
}

func TestAllProblemsInOneRun(t *testing.T) {
	d := load(t, `name: a
match: {memory: 64}
hostname: "{{ .vars.host }}"
labels: {host: "{{ .hostname }}"}
disk: {}
-- rules/b.yaml --
name: [
`).Decide(server())
	var places []string
	for _, p := range d.Problems {
		places = append(places, fmt.Sprintf("%s:%d", p.File, p.Line))
	}
	expect(t, places, "[rules/a.yaml:2 rules/a.yaml:3 rules/a.yaml:5 rules/b.yaml:1]")
	if d.Complete || d.Data == nil {
		t.Errorf("want a draft for the templates; Complete is %v", d.Complete)
	}
}

func TestLinksNeverLeaveTheFleet(t *testing.T) {
	dir, outside := folder(t, "name: a"), folder(t, "name: b")
	for link, target := range map[string]string{"rules/b.yaml": "rules/a.yaml", "rules/more": "rules"} {
		if err := os.Symlink(filepath.Join(outside, target), filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, Load(Checkout{Dir: dir}, nil).Problems, `rules/b.yaml: path escapes from parent
rules/more: a link to a folder is not followed; use include in fleet.yaml`)
}

func TestFleetSaysWhatToWaitFor(t *testing.T) {
	for fleet, want := range map[string]string{
		"name: a # no lldp here":                                                "false false",
		"name: a\nnics: {up: {match: {carrier: true}}}":                         "false true",
		"name: a\nmatch: {nics: {match: {lldp: {switch: x}}}}":                  "true true",
		"name: a\nhostname: '{{ .nics.up.lldp.port }}'":                         "true true",
		"name: a\ntemplates: t.bu\n-- t.bu --\nx: {{ .nics.up.lldp.switch }}\n": "true true",

		"name: a\nnics: {up: {pick: largest}}":                                                        "false true",
		"name: a\nnics: {up: {pick: first}}":                                                          "false false",
		"name: a\nnics: {up: {match: {lldp: {exists: true}}}}":                                        "true true",
		"name: a\nnics: {up: {match: {addresses: 192.0.2.0/24}}}":                                     "false true",
		"name: a\nhostname: '{{ .vars.speed }}{{ len .nics }}{{/* .lldp */}}'":                        "false false",
		"name: a\nhostname: '{{ index .nics.up `speed` }}'":                                           "false true",
		"name: a\nhostname: '{{ index .nics.up .vars.fact }}'":                                        "true true",
		"name: a\nhostname: '{{ with .nics.up }}{{ .carrier }}{{ end }}'":                             "false true",
		"name: a\ntemplates: 't/{{ .vars.r }}.bu'\n-- t/a/b.bu --\nx: {{ .nics.up.lldp.switch }}\n":   "true true",
		"name: a\ntemplates: '{{ .vars.r }}'\n-- t/b.bu --\nx: {{ .nics.up.speed }}\n":                "false true",
		"name: a\ntemplates: 't/{{ .vars.r }}.bu'\n-- other/b.bu --\nx: {{ .nics.up.lldp.switch }}\n": "false false",

		"name: a\ntemplates: t.bu\n-- t.bu --\nx: {{ include `p` .nics.up }}\n-- p --\n{{ .lldp.port }}\n": "true true",
		"name: a\ntemplates: t.bu\n-- t.bu --\nx: {{ include .vars.f }}\n-- p --\n{{ .nics.up.speed }}\n":  "false true",
		"name: a\ntemplates: {path: t.bu, raw: true}\n-- t.bu --\nx: {{ .nics.up.lldp.port }}\n":           "false false",
	} {
		f := load(t, fleet)
		expect(t, fmt.Sprint(f.NeedsLLDP(), f.NeedsLinks()), want)
	}
}

func TestSettingsReadVarsAsTemplatesDo(t *testing.T) {
	for _, action := range []string{
		`{{ .vars.Site | default "x" }}`, `{{ $.vars.site | default "x" }}`, `{{ index .vars .vars.key | default "x" }}`,
		`{{ $v := .vars }}{{ $v.site }}`, `{{ (.vars).site }}`, `{{ index . "vars" "site" }}`, `{{ if has .vars.SITE }}ber{{ else }}x{{ end }}`,
		`{{ range $k, $v := .vars }}{{ if eq $k "site" }}{{ $v }}{{ end }}{{ end }}`, `{{ "}}" | trimSuffix "}}" }}{{ .vars.site }}`,
		`{{ .labels.site }}`, `{{/* .vars.host */}}ber`,
	} {
		d := mustInstall(t, "name: a\nvars: {site: ber, key: site}\nlabels: {site: '{{ .vars.Site }}'}\nhostname: '"+action+"'", server())
		expect(t, d.Hostname, "ber")
	}
}

func TestKernelArgumentsKeepTheirMeaning(t *testing.T) {
	d := mustInstall(t, `
- {name: a, install: {kargs: [quiet, hugepagesz=1G, hugepages=4, hugepagesz=2M, hugepages=512]}}
- {name: b, install: {kargs: [hugepagesz=1G, hugepages=8, quiet]}}`, server())
	expect(t, d.Settings.Kargs, "[quiet hugepagesz=1G hugepages=4 hugepagesz=2M hugepages=512 hugepagesz=1G hugepages=8]")
}

func TestOneMistakeGivesOneProblem(t *testing.T) {
	const rule = "name: a\nmatch: {vars.rack: r4}\nlabels: {host: '{{ .hostname }}'}\n"
	const rows = "-- machines.csv --\nserial,rack,hostname\n7XK2P93,r4,"
	for fleet, file := range map[string]string{
		rule + rows + "db_1\n":    "machines.csv",
		rule + rows + "db\x001\n": "machines.csv",
		rule + "overrides: b\n" + rows + "db1\n-- rules/b.yaml --\nname: [b\n": "rules/b.yaml",
		rule + "overrides: b\n" + rows + "db1\n-- rules/b.yaml --\ngroup: b\n": "rules/b.yaml",
	} {
		if problems := load(t, fleet).Decide(server()).Problems; len(problems) != 1 || problems[0].File != file {
			t.Errorf("%q: got %v", fleet, problems)
		}
	}
}
