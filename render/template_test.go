package render

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/rules"
)

const everyContext = `passwd:
  users:
    - name: core
      gecos: {{ .vars.v }}
      ssh_authorized_keys: [{{ .vars.v }}, "a {{ .vars.v }}", 'b {{ .vars.v }}']
storage:
  files:
    - {path: /flow, contents: {inline: {{ .vars.v }}}}
    - path: /plain # {{ .vars.v }}
      contents:
        inline: <{{ .vars.v }}>
    - path: /block
      contents:
        inline: |
          {{ .vars.v }}
          end
    - path: /folded
      contents:
        inline: >-
          a
          {{ .vars.v }}
{{- range $i, $v := .vars.list }}
    - path: /range{{ $i }}
      {{- if true }}
      contents: {inline: "{{ $v }}"}
      {{- end }}
{{- end }}
`

func FuzzValueNeverChangesStructure(f *testing.F) {
	for _, seed := range []string{"", "null", "~", "true", "0012345", "1e10", "a: b", "- x", "# x", `"`, "'", `\n`, "}], {", "*a", "&a", "!!int 1",
		"|", " x ", "\t", "x\n    - path: /evil\n", "\n---\nvariant: fcos", "{{ .vars.v }}", "\uFDD00\uFDD1", "\u2028", "\x00", "piezo0placeholder0x", "%41"} {
		f.Add(seed)
	}
	r, d := &Renderer{}, single(f, everyContext, nil)
	f.Fuzz(func(t *testing.T, v string) {
		d.Data["vars"] = expand.Data{"v": v, "list": []any{v, v}}
		if !utf8.ValidString(v) {
			mustRefuse(t, d, "not UTF-8")
			return
		}
		c := mustRenderWith(t, r, d)
		want := map[string]string{"/flow": v, "/plain": "<" + v + ">", "/block": v + "\nend\n", "/folded": "a " + v, "/range0": v, "/range1": v}
		for path, text := range want {
			mustEqual(t, c.file(path), text)
		}
		mustEqual(t, len(c.parsed.Storage.Files), len(want)+1)
		user := types.PasswdUser{Name: "core", Gecos: &v, SSHAuthorizedKeys: []types.SSHAuthorizedKey{
			types.SSHAuthorizedKey(v), types.SSHAuthorizedKey("a " + v), types.SSHAuthorizedKey("b " + v)}}
		c.parsed.Storage.Files, c.parsed.Ignition.Version = nil, ""
		if !reflect.DeepEqual(c.parsed, types.Config{Passwd: types.Passwd{Users: []types.PasswdUser{user}}}) {
			t.Errorf("%q gave %s", v, c.Ignition)
		}
	})
}

func TestValuesTakeTheirFieldsType(t *testing.T) {
	c := mustRender(t, single(t, `storage:
  files:
    - {path: /a, mode: {{ .vars.mode }}, overwrite: "{{ .vars.yes }}", user: {name: {{ .vars.digits }}}, contents: {inline: {{ .vars.yes }}}}
    - {path: /b, mode: {{ .vars.none | default 0600 }}, user: {id: {{ .vars.digits }}}}
  disks:
    - device: /dev/disk/by-id/coreos-boot-disk
      wipe_table: {{ .vars.no }}
      partitions: [{label: {{ .vars.digits }}, size_mib: {{ mul .vars.digits 1024 }}}]
`, expand.Data{"mode": "0755", "yes": "TRUE", "no": "no", "digits": "0010"}))
	a, b, disk := c.entry("/a"), c.entry("/b"), c.parsed.Storage.Disks[0]
	mustEqual(t, fmt.Sprint(*a.Mode, *a.Overwrite, *b.Mode, *b.User.ID, *disk.WipeTable, *disk.Partitions[0].SizeMiB), "493 true 384 10 false 10240")
	mustEqual(t, *a.User.Name+c.file("/a")+*disk.Partitions[0].Label, "0010TRUE0010")
}

func TestProblemsNameTheTemplatesOwnLine(t *testing.T) {
	// The loop makes nine lines of the template's three.
	const before = "storage:\n  files:\n{{- range $i := 9 }}\n    - path: /f{{ $i }}\n{{- end }}\n"
	vars := expand.Data{"decimal": "644", "word": "big", "list": []any{"a"}, "cell": expand.Cell("a\nExecStart=/bin/evil")}
	for text, says := range map[string][]string{
		"    - path: /x\n      contnets: {}\n":                                  {"t.bu:9:7:", "unused key contnets", `"contents"`},
		"    - path: /x\n      mode: 644\n":                                     {"t.bu:9:13:", "unreasonable mode"},
		"    - path: /x\n      mode: {{ .vars.decimal }}\n":                     {"t.bu:9:13:", "unreasonable mode"},
		"    - path: /x\n      mode: {{ .vars.word }}\n":                        {"t.bu:9:13:", `"big"`, "whole number"},
		"    - path: /x\n      overwrite: {{ .vars.word }}\n":                   {"t.bu:9:", "true or false"},
		"    - path: {{ .vars.word }}\n":                                        {"t.bu:8:13:", "not absolute"},
		"    -\n    - path: x\n":                                                {"t.bu:9:13:", "not absolute"},
		"    - path: /f1\n":                                                     {"t.bu:8:", "duplicate"},
		"    - path: {{ .vars.wrod }}\n    - path: {{ .vars.ip }}\n":            {"t.bu:8:16:", `did you mean "word"`, "t.bu:9:16:", ".vars.ip"},
		"    - path: /x\n      path: /y\n":                                      {"t.bu:9:7:", "on line 8"},
		"    - path: /x\n   bad: indent\n":                                      {"t.bu:9:", "invalid YAML"},
		"    - {{ .vars.word }}: /x\n":                                          {"t.bu:8:", "cannot be used as a YAML key"},
		"  links: {{ .vars.word }}\n":                                           {"t.bu:8:", "must be a list"},
		"  links: {{ .vars.list }}\n":                                           {"t.bu:8:", "range or join"},
		"    - path: {{ .vars.word \n":                                          {"t.bu:8:", "unclosed action"},
		"kernel_arguments: {should_exist: [a={{ print 1 \" init=/evil\" }}]}\n": {"t.bu:8:", "one kernel argument"},
		"---\nvariant: fcos\n":                                                  {"t.bu:9:", "second YAML document"},
		"boot_device: {layout: vax, luks: {tpm2: true}}\n":                      {"t.bu:8:", "layout"},
		"systemd:\n  units:\n    - name: a.service\n      enabled: true\n      contents: \"[Unit]\\nA={{ .vars.word }}\"\n": {"t.bu:12:", "no install section"},
		"systemd:\n  units:\n    - name: a.service\n      contents: |\n        [Unit]\n        A={{ .vars.cell }}\n":        {"t.bu:13:", "line break"},
		"  filesystems:\n    - {device: /dev/a, format: xfs, mount_options: [{{ .vars.cell }}]}\n":                          {"t.bu:9:", "line break"},
	} {
		mustRefuse(t, single(t, before+text, vars), says...)
	}
}

func TestWrongKindsOfTemplate(t *testing.T) {
	for text, says := range map[string]string{
		"":              "t.bu: the template is empty",
		"storage: {}\n": "variant and version",
		"variant: fcos\nversion: 1.7.0-experimental\n":                   "t.bu:2:10:",
		"variant: flatcar\nversion: 1.0.0\n":                             "use fcos or openshift",
		`{"ignition": {"version": "3.2.0"}}`:                             "name it as base",
		"apiVersion: v1\n":                                               "machine_configs",
		"variant: fcos\nversion: 1.3.0\nkernel_arguments: {}\n":          "unused key kernel_arguments",
		fcos + "#" + strings.Repeat("x", 16<<20):                         "limit of 16 MiB",
		fcos + "a: " + strings.Repeat("[", 99) + strings.Repeat("]", 99): "limit of 64",
		fcos + `{{ $s := printf "%999999s" "" }}passwd: {users: [{name: a, gecos: &a {{ $s }}, groups: [` + strings.Repeat("*a, ", 20) + "]}]}": "limit of 16 MiB",
	} {
		mustRefuse(t, decision(t, tree{"t.bu": text}, "t.bu"), says)
	}
	mustRefuse(t, decision(t, nil, "t.bu"), "rules/main.yaml:2:", "no such file")
}

func TestSavedFormsGiveOneConfig(t *testing.T) {
	const text = fcos + "storage:\n  files:\n    - path: /a\n      contents:\n        inline: |\n          {{ 1 }}\n          b\n"
	want := mustRender(t, decision(t, tree{"t.bu": text}, "t.bu")).Ignition
	for _, saved := range []string{"\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text + "...\n", text + "---\n\n"} {
		mustEqual(t, string(mustRender(t, decision(t, tree{"t.bu": saved}, "t.bu")).Ignition), string(want))
	}
}

func TestCellFillsAWholeScalar(t *testing.T) {
	c := mustRender(t, single(t, "storage:\n  files:\n    - {path: /a, contents: {inline: {{ .vars.c }}}}\n    - path: /b\n      contents:\n        inline: |\n          {{ .vars.c }}\n",
		expand.Data{"c": expand.Cell("1\n2")}))
	mustEqual(t, c.file("/a")+"|"+c.file("/b"), "1\n2|1\n2\n")
}

func TestLocalFilesStayInTheRepository(t *testing.T) {
	outside := tree{"key": "private"}.write(t)
	local := func(entry string) *rules.Decision {
		d := decision(t, tree{"templates/t.bu": fcos + entry, "templates/motd": "beside", "files/motd": "above", ".git/config": "token"}, "templates/t.bu")
		for link, target := range map[string]string{"out": outside + "/key", "outdir": outside, "in": "../files/motd", "out.bu": outside + "/key"} {
			if err := os.Symlink(target, filepath.Join(d.Fleet.Dir, "templates", link)); err != nil {
				t.Fatal(err)
			}
		}
		return d
	}
	const file = "storage: {files: [{path: /a, contents: {local: %s}}]}"
	for name, want := range map[string]string{"motd": "beside", "../files/motd": "above", "in": "above", `{{ "motd" }}`: "beside"} {
		mustEqual(t, mustRender(t, local(fmt.Sprintf(file, name))).file("/a"), want)
	}
	mustEqual(t, mustRender(t, local("storage: {trees: [{local: ../files, path: /etc}]}")).file("/etc/motd"), "above")
	for _, form := range []string{file, "storage: {trees: [{local: %s}]}", "systemd: {units: [{name: a.service, contents_local: %s}]}",
		"passwd: {users: [{name: a, ssh_authorized_keys_local: [%s]}]}", `storage: {files: [{path: /a, contents: {inline: {{ secret "%s" }}}}]}`} {
		for name, says := range map[string]string{"out": "leads out", "outdir/key": "leads out", "outdir": "leads out", "../../key": "leaves",
			outside + "/key": "leaves", "../.git/config": "inside .git", "none": "no such file"} {
			mustRefuse(t, local(fmt.Sprintf(form, name)), "templates/t.bu:3:", says)
		}
	}
	mustRefuse(t, local(fmt.Sprintf(file, "files/motd")), "no such file as templates/files/motd; the name is relative to the template's folder")
	d := local("")
	d.Templates[0].Path = "templates/out.bu"
	mustRefuse(t, d, "leads out")
}

func TestReloadedFleetIsReadAgain(t *testing.T) {
	r, d := &Renderer{}, single(t, "storage: {files: [{path: /a, contents: {local: a}}]}", nil)
	for _, text := range []string{"old", "new"} {
		if err := os.WriteFile(filepath.Join(d.Fleet.Dir, "a"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		d.Fleet = &rules.Fleet{Checkout: d.Fleet.Checkout}
		mustEqual(t, mustRenderWith(t, r, d).file("/a"), text)
	}
}
