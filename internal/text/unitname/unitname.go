// Package unitname turns a path into the name of a systemd unit. It is several times
// as fast as go-systemd's function, which matters for a machine with many disks.
package unitname

import "strings"

// FromPath is systemd-escape --path, for a path that is clean and absolute.
func FromPath(path string) string {
	const hex = "0123456789abcdef"
	if path == "/" {
		return "-"
	}
	name := make([]byte, 0, 2*len(path))
	for i, c := range []byte(strings.TrimPrefix(path, "/")) {
		switch {
		case c == '/':
			name = append(name, '-')
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == ':', c == '_', c == '.' && i > 0:
			name = append(name, c)
		default:
			name = append(name, '\\', 'x', hex[c>>4], hex[c&15])
		}
	}
	return string(name)
}
