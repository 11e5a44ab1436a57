package inspect

import (
	"os"
	"path/filepath"
	"testing"
)

func TestContentThatTheFactsContradictIsNotBelieved(t *testing.T) {
	for disk, want := range map[string]Content{
		"content: empty, partitions: [{name: sda1, fs_type: xfs}]":                              Data,
		"content: empty, partitions: [{name: sda1}]":                                            Data,
		"content: empty, holders: [md0]":                                                        Data,
		"content: empty, table: gpt":                                                            Empty,
		"content: empty, unbooted: true, partitions: [{name: sda4, label: root, fs_type: xfs}]": Empty,
		"content: coreos, partitions: [{name: sda4, label: root, fs_type: xfs}]":                CoreOS,
		"content: coreos, partitions: [{name: sda5, label: data, fs_type: xfs}]":                Data,
		"content: coreos, fs_type: zfs_member":                                                  Data,
	} {
		file := filepath.Join(t.TempDir(), "facts.yaml")
		if err := os.WriteFile(file, []byte("version: 1\ndisks: [{name: sda, size: 1TB, "+disk+"}]"), 0o644); err != nil {
			t.Fatal(err)
		}
		facts, err := ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if got := facts.Disks[0].Content; got != want {
			t.Errorf("%s: got %s, want %s", disk, got, want)
		}
	}
}
