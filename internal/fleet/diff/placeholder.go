package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/rules"
)

// A placeholder is a value that belongs to one machine, and the name that is shown in its place.
type placeholder struct{ value, name string }

// placeholders lists the machine's own values, longest first. A value that differs
// between the revisions is left out, because the report must show it.
func placeholders(before, after *rules.Decision) []placeholder {
	list := make([]placeholder, 0, 64)
	add := func(name, value string) {
		if value != "" && !strings.Contains(value, "\n") {
			list = append(list, placeholder{value, "<" + name + ">"})
		}
	}
	addMAC := func(name, mac string) {
		add(name, mac)
		add(name, strings.ToUpper(mac))
		add(name, strings.ReplaceAll(mac, ":", ""))
	}
	if before.Hostname == after.Hostname {
		add("hostname", after.Hostname)
	}
	system := after.Facts.System
	for _, id := range []placeholder{
		{system.Serial, "serial"}, {system.BoardSerial, "board_serial"}, {system.ChassisSerial, "chassis_serial"},
		{system.UUID, "uuid"}, {system.AssetTag, "asset_tag"},
	} {
		add(id.name, id.value)
		add(id.name, strings.ToLower(id.value))
		add(id.name, strings.ToUpper(id.value))
	}
	// By role where there is one, since that is the same across models.
	for _, role := range slices.Sorted(maps.Keys(after.Disks)) {
		for i, disk := range after.Disks[role].Disks {
			add(fmt.Sprintf("%s disk %d", role, i+1), diskID(disk))
		}
	}
	for _, role := range slices.Sorted(maps.Keys(after.NICs)) {
		for i, nic := range after.NICs[role].NICs {
			addMAC(fmt.Sprintf("%s mac %d", role, i+1), nic.MAC)
		}
	}
	for i, disk := range after.Facts.Disks {
		add(fmt.Sprintf("disk %d", i+1), diskID(disk))
		add(fmt.Sprintf("disk %d serial", i+1), disk.Serial)
	}
	for i, nic := range after.Facts.NICs {
		addMAC(fmt.Sprintf("mac %d", i+1), nic.MAC)
	}
	old, now := vars(before), vars(after)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if old[name] == now[name] {
			add("vars."+name, now[name])
		}
	}
	slices.SortStableFunc(list, func(a, b placeholder) int { return len(b.value) - len(a.value) })
	return list
}

// vars returns those of a machine's variables that are plain values, as text.
func vars(d *rules.Decision) map[string]string {
	all, _ := d.Data["vars"].(expand.Data)
	plain := map[string]string{}
	for name, value := range all {
		switch value.(type) {
		case string, int64, uint64:
			plain[name] = fmt.Sprint(value)
		}
	}
	return plain
}

// withPlaceholders puts names in place of a machine's own values, where those are whole words.
func withPlaceholders(text string, all []placeholder) string {
	if i := slices.IndexFunc(all, func(p placeholder) bool { return p.value == text }); i >= 0 {
		return all[i].name
	}
	var values []placeholder
	for _, p := range all {
		if strings.Contains(text, p.value) {
			values = append(values, p)
		}
	}
	if len(values) == 0 {
		return text
	}
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for i := 0; i < len(text); {
		found := slices.IndexFunc(values, func(p placeholder) bool {
			rest, ok := strings.CutPrefix(text[i:], p.value)
			return ok && !inWord(utf8.DecodeLastRuneInString(text[:i])) && !inWord(utf8.DecodeRuneInString(rest))
		})
		if found < 0 {
			out.WriteByte(text[i])
			i++
			continue
		}
		out.WriteString(values[found].name)
		i += len(values[found].value)
	}
	return out.String()
}
