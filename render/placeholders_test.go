package render

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/render/internal/butane"
)

const storageTemplate = `storage:
  disks:
{{- range .vars.disks }}
    - {device: {{ . }}, wipe_table: true, partitions: [{number: 1}]}
{{- end }}
  raid: [{name: md, level: raid1, devices: [{{ range .vars.disks }}{{ . }}-part1, {{ end }}]}]
  luks: [{name: safe, device: {{ .vars.a }}}]
  filesystems:
    - {device: {{ .vars.b }}, format: xfs, path: /var/b, with_mount_unit: true}
    - {device: {{ .vars.c }}, format: swap, with_mount_unit: true}
  files:
    - path: /a
      contents: {inline: &text "text {{ .vars.a }}"}
      append: [{inline: *text}, {inline: {{ .vars.b }}}]
systemd:
  units:
    - name: a.service
      contents: "[Unit]\nDescription={{ .vars.a }}"
      dropins: [{name: a.conf, contents: "[Unit]\n{{ .vars.line }}"}]
`

func TestPlaceholdersChangeNothing(t *testing.T) {
	devices := []string{"/dev/disk/by-id/wwn-0x5.a_b", "/dev/disk/by-path/pci-0000:00:1f.2", "/dev/disk/by-id/coreos-boot-disk", "/dev/vda", "sda", "/dev/disk/by-id/a b"}
	d, cached, accepted := single(t, storageTemplate, nil), &Renderer{}, 0
	for i, a := range devices {
		for k, b := range devices {
			for _, line := range []string{"A=b", "junk\n"} {
				d.Data["vars"] = expand.Data{"disks": []any{a, devices[(k+1)%3]}, "a": a + "-part2", "b": b, "c": fmt.Sprint(devices[i%2], k), "line": line}
				got, problems := cached.Render(d)
				want, wantProblems := (&Renderer{translator: butane.Translator{NoShortcuts: true}}).Render(d)
				if (got == nil) != (want == nil) || got != nil && string(got.Ignition) != string(want.Ignition) {
					t.Fatalf("%v\ngave %v %v\nwant %v %v", d.Data, got, problems, want, wantProblems)
				}
				if got != nil {
					accepted++
				}
			}
		}
	}
	if accepted < 10 {
		t.Errorf("only %d cases were valid", accepted)
	}
}

func TestPiecesChangeNothing(t *testing.T) {
	sections := []string{
		"ignition: {timeouts: {http_total: {{ len .vars.a }}}}",
		"kernel_arguments: {should_exist: [x, {{ .vars.a }}]}",
		"passwd: {users: [{name: {{ .vars.a }}, ssh_authorized_keys_local: [tree/x]}]}",
		"grub: {users: [{name: {{ .vars.b }}, password_hash: h}]}",
		"boot_device: {luks: {tpm2: true}}",
		"systemd: {units: [{name: z.service, contents: '[{{ .vars.a }}]'}, {name: var-{{ .vars.b }}.mount, mask: false}, {name: y.service}]}",
	}
	storage := []string{
		"files: [{path: /etc/1, contents: {local: tree/x}}, {path: /etc/{{ .vars.a }}, mode: 0600}, {path: /etc/2, contents: {inline: {{ .vars.b }}}}]",
		"directories: [{path: /etc/{{ .vars.b }}}]",
		"links: [{path: /etc/l{{ .vars.a }}, target: /etc/1}]",
		"trees: [{local: tree, path: /etc}]",
		"filesystems: [{device: /dev/disk/by-id/{{ .vars.a }}, format: xfs, path: /var/x, with_mount_unit: true}]",
	}
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	some := func(all []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(string) bool { return random.IntN(3) == 0 })
	}
	for range 12 {
		text := fcos + strings.Join(some(sections), "\n") + "\nstorage: {" + strings.Join(some(storage), ", ") + "}"
		d, cached := decision(t, tree{"t.bu": text, "tree/x": "x", "tree/w": "w"}, "t.bu"), &Renderer{}
		for _, pair := range [][2]string{{"a", "b"}, {"c", "b"}, {"x", "b"}, {"a", "x"}, {"a", "a"}, {"1", "b"}} {
			d.Data["vars"] = expand.Data{"a": pair[0], "b": pair[1]}
			got, problems := cached.Render(d)
			want, wantProblems := (&Renderer{translator: butane.Translator{NoShortcuts: true}}).Render(d)
			if problems.Error() != wantProblems.Error() || got != nil && string(got.Ignition) != string(want.Ignition) {
				t.Fatalf("%s\n%v\ngave %v %v\nwant %v %v", text, pair, got, problems, want, wantProblems)
			}
			if got != nil {
				accepted++
			}
		}
	}
	if accepted < 24 {
		t.Errorf("only %d cases were valid", accepted)
	}
}
