package vm

import (
	"fmt"
	"slices"

	"example.com/piezo/inspect"
)

// maxMemory limits the cost to the host: even an idle kernel uses a 64th of its memory.
const maxMemory = 256 << 30

// FromFacts returns a virtual copy of a recorded machine, and how it differs from
// the record. A [Command] lists further differences.
func FromFacts(facts inspect.Facts, dir string) (m *Machine, differences []string) {
	differences = append(differences, "the processor and PCI devices are QEMU's, and there is no LLDP neighbor")
	facts.Disks = slices.DeleteFunc(slices.Clone(facts.Disks), func(d inspect.Disk) bool {
		if d.Live {
			differences = append(differences, d.Name+", the recorded boot medium, is left out")
		} else if d.Content != "" && d.Content != inspect.Empty {
			differences = append(differences, fmt.Sprintf("%s starts empty, but the real disk contains %s", d.Name, d.Content))
		}
		return d.Live
	})
	switch {
	case facts.Memory == 0:
		facts.Memory = 4 << 30 // what CoreOS's PXE files need
	case facts.Memory > maxMemory:
		facts.Memory = maxMemory
		differences = append(differences, "memory is limited to 256 GiB")
	}
	return &Machine{Facts: facts, Dir: dir}, differences
}
