package match

import "slices"

// USBAndSAN are the transports whose disks a match must name explicitly. They
// may lead to another machine's data, or to a USB stick that someone left in.
var USBAndSAN = []string{"usb", "fc", "fcoe", "iscsi", "nvme-of", "srp", "aoe"}

// arbitraryValues has pairs of made-up values for each fact that can name a disk.
// The two values of a pair share only their form, so a pattern that matches both is not specific.
var arbitraryValues = map[string][][2]string{
	"transport": {{"zq9", "4kx"}},
	"serial":    {{"zq9", "4kx"}, {"ZQ9", "4KX"}, {"ZQ9X7K2M4W8R1T5Y", "4KXB3NC6VD0HJPLF"}},
	"wwn":       {{"0x1f9e7a2c4b8d1e5a", "0xe40b3dc6f50a9b27"}},
	"path": {
		{"/dev/disk/by-id/zq9", "/dev/disk/by-id/4kx"},
		{"/dev/disk/by-id/wwn-0x1f9e7a2c4b8d1e5a", "/dev/disk/by-id/wwn-0xe40b3dc6f50a9b27"},
		{"/dev/disk/by-id/scsi-31f9e7a2c4b8d1e5a", "/dev/disk/by-id/scsi-3e40b3dc6f50a9b27"},
		{"/dev/disk/by-path/pci-0000:fe:1e.7-zq9", "/dev/disk/by-path/pci-0000:ef:0d.6-4kx"},
	},
}

// NamesDisk reports whether the match selects this disk by its transport or by an id.
// A pattern that fits any value of that form, such as "*", does not count.
func (m Match) NamesDisk(disk *Subject) bool { return m.conditions.namesDisk(disk) }

func (m allOf) namesDisk(disk *Subject) bool {
	return slices.ContainsFunc(m, func(c condition) bool {
		switch c := c.(type) {
		case factCondition:
			return arbitraryValues[c.fact.name] != nil && isSpecific(c.want, c.fact, disk.values(c.fact))
		case anyOf:
			return slices.ContainsFunc(c, func(m allOf) bool { return m.holds(disk) && m.namesDisk(disk) })
		}
		return false
	})
}

func isSpecific(m matcher, f *fact, values []value) bool {
	part := func(m matcher) bool { return isSpecific(m, f, values) }
	switch m := m.(type) {
	case anyMatcher:
		return slices.ContainsFunc(m, part)
	case allMatchers:
		return slices.ContainsFunc(m, part)
	case predicate:
		broad := func(pair [2]string) bool { return m.test(f.value(pair[0])) && m.test(f.value(pair[1])) }
		return m.holds(values) && !slices.ContainsFunc(arbitraryValues[f.name], broad)
	}
	return false // "not" and "exists" do not name a value
}
