package rules

import (
	"slices"
)

// strangers are values that no real disk has, by the facts that can ask for a
// disk. Those of a pair have only their shape in common.
var strangers = map[string][][2]string{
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

// asksFor reports whether the match picks this disk out by its transport or an id.
// A matcher that any value of that shape would pass, such as "*", asks for nothing.
func (m match) asksFor(disk *subject) bool {
	return slices.ContainsFunc(m, func(c condition) bool {
		switch c := c.(type) {
		case factCondition:
			return strangers[c.fact.name] != nil && singlesOut(c.want, c.fact, disk.atoms(c.fact))
		case anyCondition:
			return slices.ContainsFunc(c, func(m match) bool { return m.holds(disk) && m.asksFor(disk) })
		}
		return false
	})
}

func singlesOut(m matcher, f *fact, values []atom) bool {
	part := func(m matcher) bool { return singlesOut(m, f, values) }
	switch m := m.(type) {
	case anyMatcher:
		return slices.ContainsFunc(m, part)
	case allMatchers:
		return slices.ContainsFunc(m, part)
	case leaf:
		broad := func(pair [2]string) bool { return m.test(f.atom(pair[0])) && m.test(f.atom(pair[1])) }
		return m.holds(values) && !slices.ContainsFunc(strangers[f.name], broad)
	}
	return false // not and exists name nothing
}
