package render

import (
	"fmt"
	"testing"

	butane "github.com/coreos/butane/config"
	"github.com/coreos/butane/config/common"

	"example.com/piezo/internal/text/expand"
)

const (
	benchBase = fcos + `passwd:
  users:
    - {name: core, ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 ops]}
storage:
  files:
    - {path: /etc/sysctl.d/90-site.conf, mode: 0644, contents: {inline: "vm.swappiness = 1\n"}}
`
	benchNode = fcos + `storage:
  files:
    - path: /etc/motd
      contents:
        inline: |
          {{ .hostname }} in rack {{ .vars.rack }}
    - path: /etc/site/{{ .vars.folder }}/address
      contents: {inline: {{ .vars.ip }}}
  filesystems:
{{- range $i, $disk := .vars.disks }}
    - {device: {{ $disk }}, format: xfs, path: /var/data{{ $i }}, with_mount_unit: true}
{{- end }}
systemd:
  units:
    - name: announce.service
      enabled: true
      contents: |
        [Service]
        ExecStart=/usr/bin/logger {{ .hostname }}
        [Install]
        WantedBy=multi-user.target
`
)

// BenchmarkRender gives each machine its own values. With "own paths", Butane must see every machine's.
func BenchmarkRender(b *testing.B) {
	data := func(i int, folder string) expand.Data {
		return expand.Data{"hostname": fmt.Sprint("node-", i), "vars": expand.Data{"rack": fmt.Sprint(i / 40), "ip": fmt.Sprint("2001:db8::", i), "folder": folder,
			"disks": []any{fmt.Sprint("/dev/disk/by-id/wwn-0xa", i), fmt.Sprint("/dev/disk/by-id/wwn-0xb", i)}}}
	}
	d := decision(b, tree{"base.bu": benchBase, "node.bu": benchNode}, "base.bu", "node.bu")
	d.Hostname, d.Labels = "node", map[string]string{"example.com/role": "storage"}
	for name, folders := range map[string]int{"usual": 1, "own paths": 1 << 30} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			r := &Renderer{}
			for i := 0; b.Loop(); i++ {
				d.Data = data(i, fmt.Sprint(i%folders))
				if c, problems := r.Render(d); c == nil {
					b.Fatal(problems)
				}
			}
		})
	}
	b.Run("Butane library on one template", func(b *testing.B) {
		b.ReportAllocs()
		t, _ := expand.Parse(benchNode)
		text, _, _ := t.Text(data(0, "a"), &expand.Tally{})
		for b.Loop() {
			if _, _, err := butane.TranslateBytes([]byte(text), common.TranslateBytesOptions{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
