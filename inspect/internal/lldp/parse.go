package lldp

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"net"
	"slices"

	"example.com/piezo/internal/text/ident"
)

// The types of a frame's fields, from IEEE 802.1AB. They are decoded here, because
// a library for packets would take the container image over its limit of 12 MB.
const (
	fieldEnd             = 0
	fieldChassisID       = 1
	fieldPortID          = 2
	fieldTimeToLive      = 3
	fieldPortDescription = 4
	fieldSystemName      = 5
	fieldOrganisation    = 127
)

// The first byte of an id says what the rest is.
const (
	chassisIsMAC, chassisIsAddress = 4, 5
	portIsMAC, portIsAddress       = 3, 4
)

// The starts of the fields of IEEE 802.1 that go on with a VLAN's id.
const (
	portVLAN  = "\x00\x80\xc2\x01"
	namedVLAN = "\x00\x80\xc2\x03"
)

// parse reads a frame's payload. A time to live of zero means that the switch withdraws its announcement.
func parse(payload []byte) (Neighbour, bool) {
	var n Neighbour
	var hasChassis, hasPort, alive bool
	for len(payload) >= 2 {
		// A field starts with 7 bits of type and 9 bits of length.
		kind, length := payload[0]>>1, int(binary.BigEndian.Uint16(payload)&0x1ff)
		if kind == fieldEnd {
			break
		}
		if 2+length > len(payload) {
			return Neighbour{}, false
		}
		value := payload[2 : 2+length]
		payload = payload[2+length:]
		switch {
		case kind == fieldChassisID && length >= 2:
			n.Chassis, hasChassis = formatID(value[1:], value[0] == chassisIsMAC, value[0] == chassisIsAddress), true
		case kind == fieldPortID && length >= 2:
			n.Port, hasPort = formatID(value[1:], value[0] == portIsMAC, value[0] == portIsAddress), true
		case kind == fieldTimeToLive && length >= 2:
			alive = binary.BigEndian.Uint16(value) > 0
		case kind == fieldPortDescription:
			n.Description = ident.Printable(string(value))
		case kind == fieldSystemName:
			n.Switch = ident.Printable(string(value))
		case kind == fieldOrganisation && length >= 6 && (string(value[:4]) == portVLAN || string(value[:4]) == namedVLAN):
			if id := int(binary.BigEndian.Uint16(value[4:])); id >= 1 && id <= 4094 {
				n.VLANs = append(n.VLANs, id)
			}
		}
	}
	if !hasChassis || !hasPort || !alive {
		return Neighbour{}, false
	}
	slices.Sort(n.VLANs)
	n.VLANs = slices.Compact(n.VLANs)
	return n, true
}

func formatID(id []byte, isMAC, isAddress bool) string {
	switch {
	case isMAC:
		return net.HardwareAddr(id).String()
	case isAddress && (len(id) == 1+net.IPv4len || len(id) == 1+net.IPv6len):
		return net.IP(id[1:]).String() // after the address family
	case ident.Printable(string(id)) != string(bytes.Trim(id, " \x00")):
		return hex.EncodeToString(id)
	}
	return ident.Printable(string(id))
}
