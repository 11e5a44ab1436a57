package install

import (
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

// DisksAfter predicts how the live system would find the disks in Writes, after
// the install and its first boot. It is empty unless the action is Install.
func (p *Plan) DisksAfter() []inspect.Disk {
	if p.Action != rules.Install {
		return nil
	}
	stamp := p.Decision.Stamp()
	var disks []inspect.Disk
	for _, disk := range p.diskPlan.disks {
		if !disk.Target && !disk.Written {
			continue
		}
		after := disk.After()
		if slices.ContainsFunc(p.Disks[rules.OS], func(os inspect.Disk) bool { return os.Name == disk.Name }) {
			after.Content, after.Stamp = inspect.CoreOS, &stamp
		}
		disks = append(disks, after)
	}
	return disks
}
