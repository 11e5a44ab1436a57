package vm

import (
	"fmt"
	"slices"

	"example.com/piezo/inspect"
)

// maxMemory bounds what an idle twin costs: its kernel fills a 64th of its memory with bookkeeping.
const maxMemory = 256 << 30

// Twin returns the machine for rehearsing a recorded one, and what it loses of
// the record beyond a [Command]'s differences.
func Twin(facts inspect.Facts, dir string) (m *Machine, differences []string) {
	differences = append(differences, "the processor and PCI devices are QEMU's, and no switch speaks LLDP")
	facts.Disks = slices.DeleteFunc(slices.Clone(facts.Disks), func(d inspect.Disk) bool {
		if d.Live {
			differences = append(differences, d.Name+", the recorded boot medium, is left out")
		} else if d.Content != "" && d.Content != inspect.Empty {
			differences = append(differences, fmt.Sprintf("%s starts blank, though the real one holds %s", d.Name, d.Content))
		}
		return d.Live
	})
	switch {
	case facts.Memory == 0:
		facts.Memory = 4 << 30 // what CoreOS's PXE files need
	case facts.Memory > maxMemory:
		facts.Memory = maxMemory
		differences = append(differences, "memory is cut to 256 GiB")
	}
	return &Machine{Facts: facts, Dir: dir}, differences
}
