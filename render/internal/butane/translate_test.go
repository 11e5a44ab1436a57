package butane

import (
	"fmt"
	"testing"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/render/internal/repo"
)

func TestOneTranslationServesAFleet(t *testing.T) {
	template, err := expand.Parse(`variant: fcos
version: 1.5.0
storage:
  filesystems: [{device: {{ .disk }}, format: xfs, path: /var/b, with_mount_unit: true}]
  files: [{path: /a, contents: {inline: {{ .disk }}}}]
systemd:
  units: [{name: a.service, contents: "[Unit]\nDescription={{ .disk }}"}]
`)
	if err != nil {
		t.Fatal(err)
	}
	doc, translator := Parse(template.Outline().Text), &Translator{}
	var first Result
	for i := range 20 {
		disk, values := fmt.Sprint("/dev/disk/by-id/wwn-", i), Values{Text: map[*yaml.Node]string{}}
		for _, s := range doc.Dynamic {
			values.Text[s.Node] = disk
		}
		values.Text[doc.Dynamic[2].Node] = "[Unit]\nDescription=" + disk
		result := translator.Translate(doc, values, repo.Folder{})
		if len(result.Problems) > 0 || result.Config.Storage.Filesystems[0].Device != disk {
			t.Fatalf("%s gave %+v", disk, result)
		}
		if i == 0 {
			first = result
		}
		// A second translation would have allocated the format again.
		if result.Config.Storage.Filesystems[0].Format != first.Config.Storage.Filesystems[0].Format {
			t.Fatalf("Butane ran again for %s", disk)
		}
	}
}
