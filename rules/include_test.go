package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

// including is a fleet with these defaults whose folder team holds one rule.
func including(defaults, options, rule string) string {
	return fmt.Sprintf("name: base\n-- fleet.yaml --\nname: dc1\ndefaults: {%s}\ninclude: [{source: team, %s}]\n-- team/rules/a.yaml --\n{name: ceph, %s}\n", defaults, options, rule)
}

func TestIncludes(t *testing.T) {
	two := server(disk("sda", 1, "sata", 480*gb), disk("sdb", 2, "sata", 960*gb))
	const eraseSmall = "disks: {os: {pick: smallest, erase: any}}"
	chain := "name: a\n-- fleet.yaml --\nname: dc1\ninclude: [{source: p1}]\n"
	for i := 1; i <= 9; i++ {
		chain += fmt.Sprintf("-- p%d/fleet.yaml --\ninclude: [{source: ../p%d}]\n", i, i+1)
	}
	runScenarios(t, []scenario{
		{"problems name the included repository", including("", "", "oops: 1"), nil, "refuse 2", "team/rules/a.yaml:1:14: unknown key"},
		{"optional does not hide errors", including("", "optional: true", "oops: 1"), nil, "refuse 2", "unknown key"},
		{"absent", "name: a\n-- fleet.yaml --\nname: dc1\ninclude: [{source: gone}]\n", nil, "refuse 2", "fleet.yaml:2:20: cannot include the folder gone"},
		{"absent and optional", "name: a\noverrides: theirs\n-- fleet.yaml --\nname: dc1\ninclude: [{source: gone, optional: yes}]\n", nil, installs, ""},
		{"a cycle", including("", "", "") + "-- team/fleet.yaml --\ninclude: [{source: ..}]\n", nil, "refuse 2", "includes form a cycle"},
		{"too deep", chain, nil, "refuse 2", "p8/fleet.yaml:1:20: includes are nested deeper than the limit of 8"},

		{"erase", including("", "", "disks: {os: {erase: coreos}}"), nil, "refuse 2", "loosens erase; to permit this, add `allow: [erase]` at fleet.yaml:3:20"},
		{"erase, allowed", including("", "allow: erase", "disks: {os: {erase: any}}"), nil, installs, ""},
		{"erase, tightened", including(eraseSmall, "", "disks: {os: {pick: smallest, erase: coreos}}"), two, "install os=sda", ""},
		{"erase, moved to another disk", including(eraseSmall, "", "disks: {os: {pick: largest, erase: any}}"), two, "refuse 2", "puts sdb (SDB) under erase: any"},
		{"erase, through a var", including("vars: {e: never}, disks: {os: {erase: '{{ .vars.e }}'}}", "", "vars: {e: any}"), nil, "refuse 2", "loosens erase"},
		{"erase, through its defaults", including("", "", "") + "-- team/fleet.yaml --\ndefaults: {disks: {os: {erase: any}}}\n", nil, "refuse 2", "the defaults of team"},
		{"erase, granted by one who lacks it", including("", "", "") + "-- team/fleet.yaml --\ninclude: [{source: sub, allow: erase}]\n-- team/sub/rules/a.yaml --\n{name: s, disks: {os: {erase: any}}}\n",
			nil, "refuse 2", "at fleet.yaml:3:20"},
		{"save_partitions, through a var", including("vars: {s: data}, install: {save_partitions: '{{ .vars.s }}'}", "", "vars: {s: none}"), nil, "refuse 2", `save_partitions loses "data"`},
		{"protect may be added to", including(eraseSmall, "", "protect: {serial: sda}"), two, "install os=sdb", ""},
		{"protect, through a var", including("vars: {p: sda}, protect: {serial: '{{ .vars.p }}'}", "", "vars: {p: sdb}"), two, "refuse 2", "loosens protect: sda"},
		{"take_over", including("install: {take_over: a}", "", "install: {take_over: b}"), nil, "refuse 2", "loosens take_over"},
		{"take_over, allowed", including("", "allow: [take_over]", "install: {take_over: b}"), nil, installs, ""},
		{"generation", including("", "", "install: {generation: 2}"), nil, "refuse 2", "raises generation"},
		{"generation, above the fleet's", including("install: {generation: 2}", "", "install: {generation: 3}"), nil, "refuse 2", "raises generation"},
		{"generation, allowed", including("", "allow: generation", "install: {generation: 2}"), nil, installs, ""},
	})
}

func TestIncludedRulesMayShareNames(t *testing.T) {
	d := mustInstall(t, `{name: base, templates: t.bu, hostname: ours, overrides: storage/base}
-- fleet.yaml --
name: dc1
include: [{source: b}, {source: a, name: storage}, {source: idle}]
-- a/rules/a.yaml --
{name: base, templates: t.bu, hostname: theirs}
-- b/fleet.yaml --
{name: net, defaults: {vars: {from: net}}}
-- b/rules/a.yaml --
[{name: base, templates: t.bu}, {name: edge}]
-- idle/fleet.yaml --
defaults: {vars: {from: idle}}
`, server())
	expect(t, d.Rules, "[edge net/base storage/base base]")
	expect(t, fmt.Sprint(d.Hostname, " ", d.Data["vars"]), "ours map[from:net]")
	expect(t, []string{d.Templates[0].Name, d.Templates[1].Name, d.Templates[2].Name}, "[b/t.bu a/t.bu t.bu]")
}

func TestRemoteIncludes(t *testing.T) {
	const url = "https://git.example.com/storage.git#v3"
	own := Checkout{Dir: folder(t, "name: a\n-- fleet.yaml --\nname: dc1\ninclude: [{source: '"+url+"', optional: true}]\n")}
	for _, c := range []struct {
		remote string
		err    error
		want   string
	}{
		{"name: b", nil, "0 "},
		{"", fmt.Errorf("%s: %w", url, fs.ErrNotExist), "0 "},
		{"", errors.New("it: no route"), "1 fleet.yaml:2:20: cannot include it: no route"},
		{"name: b\nhostname: _", nil, "2 " + url + `//rules/a.yaml:2:11: "_" is not a valid hostname; use letters and digits, with dashes or dots between them`},
		{"-- fleet.yaml --\ninclude: [{source: /etc}]", nil, "2 " + url + "//fleet.yaml:1:20: cannot include /etc: it is outside the fetched repository; include it by its URL"},
		{"-- fleet.yaml --\ninclude: [{source: 'file:///x'}]", nil, "2 " + url + "//fleet.yaml:1:20: cannot include file:///x: a repository on a server may not include local files"},
	} {
		f := Load(own, func(source string) (Checkout, error) {
			return Checkout{Dir: folder(t, c.remote), Source: source}, c.err
		})
		expect(t, fmt.Sprint(f.Problems.ExitCode(), " ", f.Problems), c.want)
	}
}
