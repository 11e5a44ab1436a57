package render

import (
	"fmt"
	"testing"

	"example.com/piezo/internal/text/expand"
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

func TestStandInsChangeNothing(t *testing.T) {
	devices := []string{"/dev/disk/by-id/wwn-0x5.a_b", "/dev/disk/by-path/pci-0000:00:1f.2", "/dev/disk/by-id/coreos-boot-disk", "/dev/vda", "sda", "/dev/disk/by-id/a b"}
	d, lazy, accepted := single(t, storageTemplate, nil), &Renderer{}, 0
	for i, a := range devices {
		for k, b := range devices {
			for _, line := range []string{"A=b", "junk\n"} {
				d.Data["vars"] = expand.Data{"disks": []any{a, devices[(k+1)%3]}, "a": a + "-part2", "b": b, "c": fmt.Sprint(devices[i%2], k), "line": line}
				got, problems := lazy.Render(d)
				want, wantProblems := (&Renderer{eager: true}).Render(d)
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

func TestOneTranslationServesAFleet(t *testing.T) {
	d, r := single(t, storageTemplate, nil), &Renderer{}
	for i := range 20 {
		disk := func(name string) string { return fmt.Sprint("/dev/disk/by-id/", name, i) }
		d.Data["vars"] = expand.Data{"disks": []any{disk("x"), disk("y")}, "a": disk("a"), "b": disk("b"), "c": "/dev/swap", "line": "A=" + disk("")}
		mustEqual(t, mustRenderWith(t, r, d).file("/a"), "text "+disk("a"))
	}
	mustEqual(t, len(r.translations.entries), 1)
}

func TestCacheIsBounded(t *testing.T) {
	var c cache[int, int]
	for i := range 1000 {
		mustEqual(t, c.get(i, func() (int, int) { return -i, 1 << 20 }), -i)
		if len(c.entries) > cacheSize>>20 {
			t.Fatalf("%d entries of a MiB", len(c.entries))
		}
	}
}
