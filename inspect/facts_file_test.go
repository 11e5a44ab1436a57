package inspect

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/piezo/internal/text/problem"
)

const factsV1 = "../testdata/v1/facts.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generic(data []byte) (v any) { return must(&v, json.Unmarshal(data, &v)) }

// A renamed or dropped field, or a change to cleaning, would not give the file back.
func TestRecordedFactsLoseNothing(t *testing.T) {
	for _, name := range append(must(filepath.Glob("../testdata/machines/*.json")), factsV1) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			equal(t, generic(must(json.Marshal(must(ReadFile(name))))), generic(must(os.ReadFile(name))))
		})
	}
}

func TestFactsAsWindowsSavesThem(t *testing.T) {
	crlf := strings.ReplaceAll(string(must(os.ReadFile(factsV1))), "\n", "\r\n")
	for name, data := range map[string]string{
		"CRLF":     crlf,
		"BOM":      "\ufeff" + crlf,
		"tabs":     "\ufeff" + strings.ReplaceAll(crlf, "  ", "\t"),
		"slashes":  "\ufeff" + strings.ReplaceAll(crlf, "/", `\/`),
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf)),
	} {
		t.Run(name, func(t *testing.T) { equal(t, must(Parse("f", []byte(data))), must(ReadFile(factsV1))) })
	}
}

const handWritten = `
version: 1.0
System: {serial: 0012345670, uuid: A1B2C3D4-E5F6-11EB-8000-020000AABB01, board-serial: Default string}
firmware: {mode: UEFI, tpm: yes}
memory: 64 GiB
added_by_a_later_piezo: {x: 1}
disks:
  - {name: sda, size: 960GB, transport: SATA, wwn: 0x5000C500A1B2C3D4, links: /dev/disk/by-path/pci-0000:00:17.0-ata-10}
  - {name: sdb, size: 1024, serial: 1e10, partitions: [{name: sdb1, fstype: xfs}], links: [/dev/disk/by-path/pci-0000:00:17.0-ata-2]}
  - {content: Something, serial: ~}
nics:
  - {name: b, mac: 02-00-5E-10-00-0B, speed: -1}
  - {name: a, mac: 0200.5e10.000a}
  - {name: usb0, mac: BE:3A:F2:B6:05:9F}
  - {name: c, mac: "00:00:00:00:00:00"}
`

func TestHandWrittenFacts(t *testing.T) {
	const bay = "/dev/disk/by-path/pci-0000:00:17.0-ata-"
	equal(t, must(Parse("f", []byte(handWritten))), &Facts{
		Version:  1,
		System:   System{Serial: "0012345670", UUID: "a1b2c3d4-e5f6-11eb-8000-020000aabb01"},
		Firmware: Firmware{Mode: "uefi", TPM: new(true)},
		Memory:   64 << 30,
		Disks: []Disk{
			{Name: "sdb", Size: 1024, Serial: "1e10", Partitions: []Partition{{Name: "sdb1", Volume: Volume{FSType: "xfs"}}}, Content: Data, Path: bay + "2", Links: []string{bay + "2"}},
			{Name: "sda", Size: 960 * gb, Transport: "sata", WWN: "0x5000c500a1b2c3d4", Path: bay + "10", Links: []string{bay + "10"}},
			{Name: "disk3", Content: Data},
		},
		NICs: []NIC{{Name: "a", MAC: "02:00:5e:10:00:0a"}, {Name: "b", MAC: "02:00:5e:10:00:0b"}, {Name: "usb0", MAC: "be:3a:f2:b6:05:9f", BMC: true}, {Name: "c"}},
	})
}

func TestBadFacts(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "f: the file contains no facts",
		"{}":                                  "f: the file contains no facts",
		`{"version": 1, "action": "install"}`: "f: the file contains no facts",
		"System     Dell\n":                   "f:1:1: this is not a facts file",
		"{\"disks\": 7,\n\"version\": 2}":     `f:2:12: these facts have version "2"`,
		"{\"version\": 1,\n\"memory\": 1\n\"disks\": []}":          "invalid YAML",
		"{\"version\": 1, \"memory\": 1}\n---\n{\"version\": 1}":   "f:3:1: a second document",
		"{\"version\": 1,\n\"nics\": [{\"mac\": \"02:00:5e\"}]}":   `f:2:18: mac is "02:00:5e"`,
		"nics:\n- mac: 41135085296":                                `f:2:8: mac is "41135085296"`,
		"{\"version\": 1,\n\"disks\": [{\"contents\": \"data\"}]}": `f:2:12: unknown key "contents"; did you mean "content"?`,
		"disks:\n- size: -5":                                       `f:2:9: size is "-5"`,
		"disks:\n- size: 1,5TB":                                    `f:2:9: size is "1,5TB"`,
		"disks:\n- live: maybe":                                    `f:2:9: live is "maybe"`,
		"disks:\n- serial: [a]":                                    "f:2:11: serial must be a single value",
		"disks: [{name: sda}, {name: sda}]":                        `f: two disks are named "sda"`,
		"memory: 1\nMemory: 2":                                     `f:2:1: the key "memory" is given twice`,
		strings.Repeat(" ", 16<<20+1):                              "limit of 16 MiB",
	} {
		_, err := Parse("f", []byte(text))
		if p, ok := errors.AsType[problem.Problem](err); !ok || p.Kind != problem.Invalid || !strings.Contains(p.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
	for _, name := range []string{"absent.json", ".", "/dev/zero"} {
		if _, err := ReadFile(name); err == nil || !strings.HasPrefix(err.Error(), name+": ") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPhysicalOrder(t *testing.T) {
	want := []Disk{
		{Location: "pci-0000:18:00.0-sas-phy2-lun-0"},
		{Links: []string{byPath + "pci-0000:18:00.0-sas-phy10-lun-0"}},
		{Path: byPath + "pci-0000:3b:00.0-fc-0x50aa-lun-9"},
		{Location: "pci-0000:3b:00.0-fc-0x50aa-lun-11"},
		{Location: "pci-0000:af:00.0-nvme-1"},
		{Path: "/dev/disk/by-id/ata-X"},
		{Serial: "A9", Name: "sdz", Path: "/dev/sdz"},
		{Serial: "A10", Name: "sda", Path: "/dev/sda"},
		{WWN: "0x5"},
		{Size: 1, Name: "sdb"},
		{Size: 2, Name: "sda"},
	}
	for i, a := range want {
		for j, b := range want {
			if got := CompareDisks(a, b); got < 0 != (i < j) || got > 0 != (i > j) {
				t.Errorf("disks %d and %d compare as %d", i, j, got)
			}
		}
	}
	ports := []NIC{{PCI: "0000:18:00.0", MAC: "0a", Name: "z"}, {PCI: "0000:18:00.0", MAC: "10"}, {PCI: "0000:3b:00.0"}, {MAC: "01"}, {Name: "a"}}
	equal(t, slices.IsSortedFunc(ports, CompareNICs), true)
}

func BenchmarkReadFile(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		must(ReadFile("../testdata/machines/storage-server.json"))
	}
}
