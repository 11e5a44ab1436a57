package rootfs

import (
	"slices"
	"strings"
)

// A setting is one key=value line of a unit or a keyfile.
type setting struct{ section, key, value string }

// settings are the lines of a file, in order.
type settings []setting

// parseSettings reads the syntax that units and keyfiles share. It skips a line that is
// not a comment, a section header, or a setting inside a section, and returns the
// number of the first such line, or 0.
func parseSettings(text string, into settings) (_ settings, badLine int) {
	section, number := "", 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		key, value, isSetting := strings.Cut(line, "=")
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '[' && line[len(line)-1] == ']':
			section = line[1 : len(line)-1]
			into = append(into, setting{section: section})
		case isSetting && key != "" && section != "":
			into = append(into, setting{section, strings.TrimSpace(key), strings.TrimSpace(value)})
		case badLine == 0:
			badLine = number
		}
	}
	return into, badLine
}

// last returns the value that is in effect.
func (all settings) last(section, key string) string {
	for _, s := range slices.Backward(all) {
		if s.key == key && s.section == section {
			return s.value
		}
	}
	return ""
}

// list returns the values of a key that may repeat. As in systemd, an empty value clears the list.
func (all settings) list(section, key string) (values []string) {
	for _, s := range all {
		if s.key != key || s.section != section {
			continue
		}
		if values = append(values, s.value); s.value == "" {
			values = nil
		}
	}
	return values
}

// hasPrefix reports whether any key with that prefix has a value.
func (all settings) hasPrefix(section, prefix string) bool {
	return slices.ContainsFunc(all, func(s setting) bool {
		return s.section == section && strings.HasPrefix(s.key, prefix) && s.value != ""
	})
}
