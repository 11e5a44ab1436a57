package render

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/rules"
)

// fleetDecision decides for a machine with one disk and one port, from real rule files.
func fleetDecision(t *testing.T, rule string, files tree) *rules.Decision {
	t.Helper()
	files["fleet.yaml"], files["rules/a.yaml"] = "version: 1\nname: dc1\n", "name: a\ndisks: {os: {}}\n"+rule+"\n"
	d := rules.Load(rules.Checkout{Dir: files.write(t)}, nil).Decide(&inspect.Facts{
		Version: 1, System: inspect.System{Serial: "7XK2P93", Product: "a b%"}, NICs: []inspect.NIC{{Name: "eno1", MAC: "00:1b:00:00:00:01"}},
		Disks: []inspect.Disk{{Name: "sda", Path: "/dev/disk/by-id/a", Serial: "A1234", Size: 1 << 40, Transport: "sata", Content: inspect.Empty}},
	})
	if d.Problems.Fatal() {
		t.Fatal(d.Problems)
	}
	return d
}

func TestRawAndFilesDir(t *testing.T) {
	const template = fcos + "storage: {files: [{path: /etc/a, contents: {inline: '{{.Names}}'}}, {path: /etc/b, contents: {local: b}}]}"
	files := func() tree { return tree{"old/t.bu": template, "old/b": "beside", "old/files/b": "below", "b": "top"} }
	for options, want := range map[string]string{"": "beside", ", files_dir: old/files": "below", ", files_dir: .": "top", `, files_dir: "old/{{ print \"files\" }}"`: "below"} {
		d, r := fleetDecision(t, "templates: [{path: old/t.bu, raw: true"+options+"}]", files()), &Renderer{}
		c := mustRenderWith(t, r, d)
		mustEqual(t, c.file("/etc/a")+c.file("/etc/b")+r.Check(d.Fleet).Error(), "{{.Names}}"+want)
	}
	mustRefuse(t, fleetDecision(t, "templates: [old/t.bu]", files()), "old/t.bu:3:", "{path: old/t.bu, raw: true}")
}

func TestForeignActionsPointToRaw(t *testing.T) {
	for action, points := range map[string]bool{
		"{{.ID}}": true, "{{ .State.Health.Status }}": true, "{{json .Config}}": true, "{{ $labels.instance }}": true, "{{ range .Mounts }}{{ end }}": true,
		"{{ .vars.missing }}": false, "{{ lowr 1 }}": false,
	} {
		_, problems := (&Renderer{}).Render(single(t, "# "+action, expand.Data{}))
		if !problems.Fatal() || strings.Contains(problems.Error(), "raw: true") != points {
			t.Errorf("%s gave %v", action, problems)
		}
	}
}

func TestInclude(t *testing.T) {
	including := func(body, included string) *rules.Decision {
		return fleetDecision(t, "vars: {list: [x]}\ntemplates: [t/t.bu]", tree{"t/t.bu": fcos + body, "t/a.tmpl": included, "t/b.tmpl": "<{{ . }}>"})
	}
	const file = `storage: {files: [{path: /etc/a, contents: {inline: {{ include "a.tmpl" }}}}]}`
	for included, want := range map[string]string{
		"": "",
		"\uFEFFa: {{ .system.serial }}\r\n- b\r\n":                        "a: 7XK2P93\n- b\n",
		`{{ range .vars.list }}{{ include "b.tmpl" . | upper }}{{ end }}`: "<X>",
	} {
		mustEqual(t, mustRender(t, including(file, included)).file("/etc/a"), want)
	}
	c := mustRender(t, including(`systemd: {units: [{name: a.service, contents: {{ include "a.tmpl" }}}]}`, "[Service]\nExecStart=/bin/a %H {{ .system.product }}\n"))
	mustEqual(t, *c.unit("a.service").Contents, "[Service]\nExecStart=/bin/a %H \"a b%%\"\n")

	for included, says := range map[string]string{
		"a\n{{ .vars.none }}":           "t/a.tmpl:2:4: .vars.none is not set",
		"a\n{{ if }}":                   "t/a.tmpl:2:",
		`{{ include "a.tmpl" }}`:        "includes itself",
		`{{ include "none" }}`:          "t/a.tmpl:1:4: include: cannot read",
		`{{ include "../../outside" }}`: "leaves the repository",
	} {
		mustRefuse(t, including(file, included), says)
	}
}

func TestInterfaceNamesTakeActions(t *testing.T) {
	d := fleetDecision(t, `vars: {vlan: 7, slot: 21}
nics: {uplink: {}}
network:
  "vlan{{ .vars.vlan }}": {parent: uplink, id: "{{ .vars.vlan }}", addresses: ['{{ cidrhost "192.0.2.0/24" .vars.slot }}/24']}`, tree{})
	profile := mustRender(t, d).Network[1]
	mustSay(t, profile.Name+string(profile.Data), "vlan7.nmconnection", "interface-name=vlan7\n", "address1=192.0.2.21/24\n")
}

func TestOnlyAMachineConfigServerMakesAClusterNode(t *testing.T) {
	for source, isCluster := range map[string]bool{
		"https://cfg.example.com/config/base": false, "https://cfg.example.com:8443/config/worker": false,
		"https://192.0.2.5:22623/config/worker": true, "https://api-int.ocp.example.com/config/infra": true,
	} {
		d := single(t, "ignition: {config: {merge: [{source: '"+source+"'}]}}", nil)
		d.Hostname = "a"
		c := mustRender(t, d)
		if len(c.Manifests) > 0 != isCluster || strings.Contains(string(c.Ignition), hostnameHeader) != isCluster {
			t.Errorf("%s gave %s", source, c.Ignition)
		}
	}
}

func utf16(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

func TestLocalFilesAsPeopleSaveThem(t *testing.T) {
	local := func(body, data string) *rules.Decision {
		return decision(t, tree{"t.bu": fcos + body, "files/a": data}, "t.bu")
	}
	const keys, file, folder = "ssh-ed25519 AAAA1\r\n\r\nssh-ed25519 AAAA2\r\n", "storage: {files: [{path: /etc/a, contents: {local: files/a}}]}", "storage: {trees: [{local: files, path: /etc}]}"
	for _, saved := range []string{keys, "\uFEFF" + keys, utf16(keys)} {
		c := mustRender(t, local("passwd: {users: [{name: a, ssh_authorized_keys_local: [files/a], ssh_authorized_keys: [first]}]}", saved))
		mustEqual(t, fmt.Sprint(c.parsed.Passwd.Users[0].SSHAuthorizedKeys, len(c.warnings)), "[first ssh-ed25519 AAAA1 ssh-ed25519 AAAA2] 0")
	}
	for _, body := range []string{file, folder} {
		for saved, says := range map[string]string{"#!/bin/bash\r\necho\r\n": "CRLF", "\uFEFF#!/bin/sh\n": "byte order mark", utf16(keys): "byte order mark", utf16("[Unit]\n"): "byte order mark"} {
			c := mustRender(t, local(body, saved))
			mustEqual(t, c.file("/etc/a"), saved)
			mustSay(t, c.warnings.Error(), "t.bu:3:", "warning: files/a", says)
		}
		mustEqual(t, len(mustRender(t, local(body, "\uFEFFa\r\n")).warnings), 0)
	}
	for saved, warnings := range map[string]int{"export A=1\r\n": 1, "\r\nexport A=1\r\n": 1, "\uFEFFexport A=1\n": 1, "export A=1\n": 0, "": 0} {
		mustEqual(t, len(mustRender(t, decision(t, tree{"t.bu": fcos + folder, "files/profile.d/a.sh": saved}, "t.bu")).warnings), warnings)
	}
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n"
	for _, body := range []string{file, folder, `# {{ include "files/a" }}`, `# {{ secret "files/a" }}`} {
		mustRefuse(t, local(body, pointer), "t.bu:3:", "files/a", "Git LFS")
	}
}

func TestNewerVersions(t *testing.T) {
	render := func(files tree) (string, rules.Problems) {
		d := decision(t, files, "t.bu")
		if files["base.ign"] != "" {
			d.Base = input(d, "base.ign")
		}
		c, problems := (&Renderer{}).Render(d)
		return string(cmp.Or(c, &Config{}).Ignition), problems
	}
	const newest, setuid = "variant: fcos\nversion: 1.7.0\n", `{"ignition": {"version": "%s"}, "storage": {"files": [{"path": "/etc/b", "mode": 2541}]}}`
	config, problems := render(tree{"t.bu": newest + "storage: {files: [{path: /etc/a, mode: 04755}]}", "base.ign": fmt.Sprintf(setuid, "3.5.0")})
	mustSay(t, config, `"version":"3.6.0"`, `"/etc/a","mode":2541`, `"/etc/b","mode":493`)
	mustSay(t, problems.Error(), "base.ign:1:")

	config, problems = render(tree{"t.bu": fcos, "base.ign": fmt.Sprintf(setuid, "3.6.0")})
	mustSay(t, config, `"version":"3.6.0"`, `"/etc/b","mode":2541`)
	mustEqual(t, len(problems), 0)

	for _, version := range []string{"4.21.0", "4.22.0", "5.0.0"} {
		config, _ = render(tree{"t.bu": strings.Replace(openshift, "4.14.0", version, 1)})
		mustSay(t, config, `"version":"3.5.0"`)
	}
	_, problems = render(tree{"t.bu": newest + "storage: {trees: [{local: ., file_mode: 0600}]}"})
	mustSay(t, problems.Error(), "t.bu:3:", "does not support the key file_mode")
	_, problems = render(tree{"t.bu": newest, "base.ign": `{"ignition": {"version": "3.6.0"}, "future": 1}`})
	mustSay(t, problems.Errors().Error(), "future")
}

func TestAllowsLogin(t *testing.T) {
	for body, want := range map[string]bool{
		"": false, "passwd: {users: [{name: core, password_hash: '*', ssh_authorized_keys: ['# add a key']}]}": false,
		"passwd: {users: [{name: core, ssh_authorized_keys: [k]}]}":            true,
		"passwd: {users: [{name: root, password_hash: $y$a}]}":                 true,
		"storage: {files: [{path: /home/core/.ssh/authorized_keys}]}":          true,
		"ignition: {config: {merge: [{source: 'https://example.com/a.ign'}]}}": true,
	} {
		if mustRender(t, single(t, body, nil)).FirstBoot.AllowsLogin() != want {
			t.Errorf("%q: want %v", body, want)
		}
	}
}
