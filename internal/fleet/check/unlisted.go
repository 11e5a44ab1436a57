package check

import (
	"fmt"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// unlistedEraseWarnings tries the fleet on typical machines that belong to someone
// else and hold data. It warns about each role that would be allowed to erase them.
func unlistedEraseWarnings(fleet *rules.Fleet) problem.List {
	var problems problem.List
	for _, transport := range []string{"nvme", "sata", "sas", "scsi", "virtio"} {
		for _, size := range []uint64{120e9, 240e9, 480e9, 960e9, 1920e9, 8e12} {
			for disks := 1; disks <= 2; disks++ {
				d := fleet.Decide(unlistedMachine(transport, size, disks))
				if d.Action != rules.Install {
					continue
				}
				for name, role := range d.Disks {
					if role.Erase == rules.EraseAny && len(role.Disks) > 0 {
						problems.Add(problem.Advice, role.Pos,
							`"erase: any" on role %q would erase any unrelated machine that boots the media; match on the product or serial, or list your machines in machines.csv`, name)
					}
				}
			}
		}
	}
	return problems.Sorted()
}

func unlistedMachine(transport string, size uint64, disks int) *inspect.Facts {
	facts := &inspect.Facts{
		Version:  inspect.Version,
		System:   inspect.System{Vendor: "Unlisted", Product: "Unlisted", Serial: "UNLISTED7", UUID: "5c1d7a52-93be-4f60-8a47-d20e6b19c3f8"},
		Firmware: inspect.Firmware{Mode: "uefi", TPM: new(true)},
		CPU:      inspect.CPU{Arch: "x86_64", Sockets: 1, Cores: 8, Threads: 16},
		Memory:   32 << 30,
	}
	for i := range disks {
		id := fmt.Sprint("unlisted", i)
		facts.Disks = append(facts.Disks, inspect.Disk{
			Name: id, Path: "/dev/disk/by-id/" + id, Serial: id, Size: size, SectorSize: 512,
			Transport: transport, Rotational: new(size > 4e12), Content: inspect.Data,
		})
		facts.NICs = append(facts.NICs, inspect.NIC{Name: id, MAC: fmt.Sprintf("00:00:5e:00:53:f%d", i), Speed: 10000, Carrier: new(true)})
	}
	return facts
}
