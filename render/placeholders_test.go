package render

import (
	"fmt"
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
				want, wantProblems := (&Renderer{translator: butane.Translator{NoPlaceholders: true}}).Render(d)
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
