package unitname

import (
	"path"
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
)

func FuzzAgreesWithGoSystemd(f *testing.F) {
	for _, seed := range []string{"", "var/my-data", ".hidden/a b", "dev/disk/by-path/pci-0000:00:1f.2_x", "é\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name := path.Clean("/" + text)
		if strings.Contains(name[1:], "/.") {
			t.Skip("go-systemd and systemd may differ on a dot after a slash")
		}
		if strings.ContainsFunc(name, func(r rune) bool { return r < 0x10 }) {
			t.Skip("go-systemd writes one hex digit for these, and systemd two")
		}
		if got, want := FromPath(name), unit.UnitNamePathEscape(name); got != want {
			t.Errorf("%q gave %q, want %q", name, got, want)
		}
	})
}
