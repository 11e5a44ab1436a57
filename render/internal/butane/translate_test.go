package butane

import (
	"fmt"
	"os"
	"path/filepath"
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

func TestAValueCostsOnlyItsOwnPiece(t *testing.T) {
	template, err := expand.Parse("variant: fcos\nversion: 1.5.0\nkernel_arguments: {should_exist: [{{ .a }}]}\n" +
		"storage: {files: [{path: {{ .b }}}, {path: /etc/large, contents: {local: large}}]}")
	if err != nil {
		t.Fatal(err)
	}
	folder := repo.Folder{Root: t.TempDir()}
	if err := os.WriteFile(filepath.Join(folder.Root, "large"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	doc, translator := Parse(template.Outline().Text), &Translator{}
	for _, own := range []string{"/etc/first", "/etc/second"} {
		result := translator.Translate(doc, Values{Text: map[*yaml.Node]string{doc.Dynamic[0].Node: own, doc.Dynamic[1].Node: own}}, folder)
		if files := result.Config.Storage.Files; len(files) != 2 || files[0].Path != own {
			t.Fatalf("%s gave %+v", own, result)
		}
		// The second machine must not need the file.
		if err := os.RemoveAll(folder.Root); err != nil {
			t.Fatal(err)
		}
	}
}
