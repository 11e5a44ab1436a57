package importer

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

// hinted returns every disk that the imported hints match, and the one chosen.
func hinted(t *testing.T, hints string, disks []inspect.Disk) (all []string, chosen string) {
	t.Helper()
	fleet, _ := mustImport(t, hints)
	if d := fleet.Decide(machine("", disks...)); d.Action == rules.Install {
		chosen = osDisk(d)
	}
	for _, one := range disks {
		if fleet.Decide(machine("", one)).Action == rules.Install {
			all = append(all, one.Name)
		}
	}
	return all, chosen
}

func TestHintOperators(t *testing.T) {
	a, b, c := disk("sda", "A", 100<<30), disk("sdb", "B", 100<<30+512), disk("sdc", "C", 200<<30)
	a.Vendor, b.Vendor = "ATA", "Dell"
	c.Model = "😀"
	a.WWN, b.WWN = "0x600508b1001c4d2a", "0x600508b1001c4d2a1122334455667788"
	for hints, want := range map[string]string{
		"{\n\t" + `"model": "\ud83d\ude00"}`:     "sdc",
		`{"size": 100}`:                          "sda",
		`{"size": "!= 100"}`:                     "sdb sdc",
		`{"size": "= 101"}`:                      "sdc",
		`{"size": "<range-in> ( 100 200 ]"}`:     "sdb sdc",
		`{"size": "<range-in> [ 100 200 )"}`:     "sda sdb",
		`{"size": "<or> 100 <or> 200"}`:          "sda sdc",
		`{"vendor": "s!= ata"}`:                  "sdb sdc",
		`{"vendor": "s!=ata", "serial": "s!=c"}`: "sdb",
		`{"wwn": "0x600508B1001C4D2A"}`:          "sda sdb",
		`{"wwn": "0x600508b1001c4d2a", "wwn_vendor_extension": "0x1122334455667788"}`: "sdb",
		`{"wwn_with_extension": "0x600508b1001c4d2a"}`:                                "sda",
		`{"root_device": {"by_path": "<in> ata-sdc"}}`:                                "sdc",
	} {
		if all, _ := hinted(t, hints, []inspect.Disk{a, b, c}); strings.Join(all, " ") != want {
			t.Errorf("%s matches %v, want %s", hints, all, want)
		}
	}
}

// differentOnPurpose has the cases whose hint names a disk's second serial or
// WWN. Ironic collects several from lsblk and udev; piezo's facts have one.
var differentOnPurpose = []string{
	"agent-hints/match_root_device_hints_list_of_wwns",
	"agent-hints/find_devices_multiple_serials",
	"agent-install-device/get_os_install_device_root_device_hints_wwn",
	"agent-install-device/get_os_install_device_root_device_hints_serial",
}

// oneOrMany is a value that Ironic may give as a list, or a flag that it may give as text.
type oneOrMany []string

func (o *oneOrMany) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]string)(o))
	}
	*o = []string{strings.Trim(string(data), `"`)}
	return nil
}

func (o oneOrMany) pick(last bool) string {
	switch {
	case len(o) == 0:
		return ""
	case last:
		return o[len(o)-1]
	}
	return o[0]
}

type ironicDevice struct {
	Name, Model, Vendor, Tran string
	ByPath                    string `json:"by_path"`
	Size                      uint64
	Serial, WWN, Rotational   oneOrMany
}

func ironicDisks(devices []ironicDevice, lastID bool) (disks []inspect.Disk) {
	for i, device := range devices {
		d := disk(filepath.Base(device.Name), device.Serial.pick(lastID), device.Size)
		d.Model, d.Vendor, d.Transport, d.WWN = strings.TrimSpace(device.Model), device.Vendor, device.Tran, device.WWN.pick(lastID)
		d.Location = "pci-0000:0" + string(rune('1'+i)) + ":00.0"
		if device.ByPath != "" {
			d.Links = []string{device.ByPath}
		}
		if device.Rotational != nil {
			d.Rotational = new(device.Rotational[0] != "false")
		}
		disks = append(disks, d)
	}
	return disks
}

// TestIronicCases replays the cases of Ironic's own tests.
func TestIronicCases(t *testing.T) {
	data, err := os.ReadFile("../../../../shared/cases/ironic-hints.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("Ironic's cases are not beside this checkout")
	}
	var file struct {
		Cases []struct {
			Name, Error string
			Hints       json.RawMessage
			Devices     []ironicDevice
			Matches     []string
		}
	}
	if err := errors.Join(err, json.Unmarshal(data, &file)); err != nil || len(file.Cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			if c.Error != "" {
				if _, problems := importTo(t, string(c.Hints)); problems.ExitCode() != 2 {
					t.Errorf("accepted hints that Ironic refuses as %s", c.Error)
				}
				return
			}
			differs := slices.Contains(differentOnPurpose, c.Name)
			if differs {
				if all, _ := hinted(t, string(c.Hints), ironicDisks(c.Devices, false)); all != nil {
					t.Errorf("matches %v, though listed as matching none", all)
				}
			}
			// Given the id that the hint names, those cases agree too.
			all, chosen := hinted(t, string(c.Hints), ironicDisks(c.Devices, differs))
			want := strings.Fields(strings.ReplaceAll(strings.Join(c.Matches, " "), "/dev/", ""))
			if !slices.Equal(all, want) || chosen != append(want, "")[0] {
				t.Errorf("matches %v and chooses %q; Ironic matches %v and chooses the first", all, chosen, want)
			}
		})
	}
}
