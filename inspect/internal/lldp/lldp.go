// Package lldp listens for the switch at the other end of a network port.
// It sends nothing. Start with [Listen].
package lldp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"example.com/piezo/internal/text/ident"
)

// timeout is longer than the usual 30 seconds between a switch's announcements.
const timeout = 35 * time.Second

// A Neighbour is what a switch announces about itself and the port.
type Neighbour struct {
	Switch, Chassis, Port, Description string
	VLANs                              []int
}

// Listen waits for an announcement on the named port. If none comes in time, the result is empty.
func Listen(ctx context.Context, name string) (Neighbour, error) {
	port, err := net.InterfaceByName(name)
	if err != nil {
		return Neighbour{}, err
	}
	socket, err := openSocket(port.Index)
	if err != nil {
		return Neighbour{}, err
	}
	defer socket.Close() //nolint:errcheck // only read
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = socket.SetReadDeadline(time.Now()) })

	const source, payload = 6, 14
	frame := make([]byte, 9216)
	for {
		n, err := socket.Read(frame)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return Neighbour{}, nil
		case errors.Is(err, unix.ENETDOWN): // the port may come back
		case err != nil:
			return Neighbour{}, err
		case n < payload, bytes.Equal(frame[source:source+6], port.HardwareAddr): // some cards send LLDP from their firmware
		default:
			if neighbour, ok := parse(frame[payload:n]); ok {
				return neighbour, nil
			}
		}
	}
}

func openSocket(index int) (*os.File, error) {
	// Without a protocol until it is bound, the socket receives nothing from other ports.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), "lldp")
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_LLDP))
	nearestBridge := unix.PacketMreq{Ifindex: int32(index), Type: unix.PACKET_MR_MULTICAST, Alen: 6, Address: [8]byte{0x01, 0x80, 0xc2, 0, 0, 0x0e}}
	if err := cmp.Or(
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: protocol, Ifindex: index}),
		unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &nearestBridge),
	); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// parse reads a frame's payload. A time to live of zero means that the switch withdraws its announcement.
func parse(payload []byte) (n Neighbour, ok bool) {
	packet := gopacket.NewPacket(payload, layers.LayerTypeLinkLayerDiscovery, gopacket.Default)
	frame, ok := packet.Layer(layers.LayerTypeLinkLayerDiscovery).(*layers.LinkLayerDiscovery)
	if !ok || frame.TTL == 0 {
		return n, false
	}
	chassis, port := frame.ChassisID, frame.PortID
	n.Chassis = formatID(chassis.ID, chassis.Subtype == layers.LLDPChassisIDSubTypeMACAddr, chassis.Subtype == layers.LLDPChassisIDSubTypeNetworkAddr)
	n.Port = formatID(port.ID, port.Subtype == layers.LLDPPortIDSubtypeMACAddr, port.Subtype == layers.LLDPPortIDSubtypeNetworkAddr)
	info, ok := packet.Layer(layers.LayerTypeLinkLayerDiscoveryInfo).(*layers.LinkLayerDiscoveryInfo)
	if !ok {
		return n, true
	}
	n.Switch, n.Description = ident.Printable(info.SysName), ident.Printable(info.PortDescription)
	// A malformed option ends the decoding; the VLANs before it still count.
	dot1, _ := info.Decode8021()
	for _, vlan := range append(dot1.VLANNames, layers.VLANName{ID: dot1.PVID}) {
		if id := int(vlan.ID); id >= 1 && id <= 4094 && !slices.Contains(n.VLANs, id) {
			n.VLANs = append(n.VLANs, id)
		}
	}
	slices.Sort(n.VLANs)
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
