package inspect

import (
	"cmp"
	"slices"

	"example.com/piezo/internal/text/ident"
)

// Placeholder reports whether a serial, UUID or other id is filler that
// identifies nothing, such as "To Be Filled By O.E.M." or a run of zeros.
func Placeholder(text string) bool { return ident.Placeholder(text) }

// Serial returns the system's serial, or else the board's, or else the chassis's.
func (f *Facts) Serial() string {
	return cmp.Or(f.System.Serial, f.System.BoardSerial, f.System.ChassisSerial)
}

// MACs returns the MAC of each port, in physical order. It leaves out the
// BMC's virtual port, which has the same MAC in every server.
func (f *Facts) MACs() []string {
	var macs []string
	for _, nic := range f.NICs {
		if !nic.BMC && nic.MAC != "" && !slices.Contains(macs, nic.MAC) {
			macs = append(macs, nic.MAC)
		}
	}
	return macs
}
