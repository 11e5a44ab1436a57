package inspect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// lldpPatience outlasts the usual 30 seconds between a switch's announcements.
const lldpPatience = 35 * time.Second

// listenForNeighbours waits until each cabled port has heard its switch. It sends nothing.
func listenForNeighbours(ctx context.Context, nics []NIC) error {
	group, listening := errgroup.WithContext(ctx)
	for i, n := range nics {
		if n.BMC || n.Carrier == nil || !*n.Carrier {
			continue
		}
		group.Go(func() (err error) {
			if nics[i].LLDP, err = listen(listening, n.Name); errors.Is(err, unix.EPERM) {
				return fmt.Errorf("listening for LLDP on %s: %w; run piezo as root", n.Name, err)
			} else if err != nil {
				return fmt.Errorf("listening for LLDP on %s: %w", n.Name, err)
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func listen(ctx context.Context, name string) (Neighbour, error) {
	port, err := net.InterfaceByName(name)
	if err != nil {
		return Neighbour{}, err
	}
	socket, err := lldpSocket(port.Index)
	if err != nil {
		return Neighbour{}, err
	}
	defer socket.Close() //nolint:errcheck // only read
	ctx, cancel := context.WithTimeout(ctx, lldpPatience)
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
		case n < payload, bytes.Equal(frame[source:source+6], port.HardwareAddr): // some cards' firmware speaks LLDP itself
		default:
			if neighbour, ok := parseLLDP(frame[payload:n]); ok {
				return neighbour, nil
			}
		}
	}
}

func lldpSocket(index int) (*os.File, error) {
	// Without a protocol until it is bound, the socket hears no other port.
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

// parseLLDP reads a frame's payload. A time to live of zero is a switch saying goodbye.
func parseLLDP(payload []byte) (n Neighbour, ok bool) {
	packet := gopacket.NewPacket(payload, layers.LayerTypeLinkLayerDiscovery, gopacket.Default)
	lldp, ok := packet.Layer(layers.LayerTypeLinkLayerDiscovery).(*layers.LinkLayerDiscovery)
	if !ok || lldp.TTL == 0 {
		return n, false
	}
	chassis, port := lldp.ChassisID, lldp.PortID
	n.Chassis = lldpID(chassis.ID, chassis.Subtype == layers.LLDPChassisIDSubTypeMACAddr, chassis.Subtype == layers.LLDPChassisIDSubTypeNetworkAddr)
	n.Port = lldpID(port.ID, port.Subtype == layers.LLDPPortIDSubtypeMACAddr, port.Subtype == layers.LLDPPortIDSubtypeNetworkAddr)
	info, ok := packet.Layer(layers.LayerTypeLinkLayerDiscoveryInfo).(*layers.LinkLayerDiscoveryInfo)
	if !ok {
		return n, true
	}
	n.Switch, n.Description = text(info.SysName), text(info.PortDescription)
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

func lldpID(id []byte, isMAC, isAddress bool) string {
	switch {
	case isMAC:
		return net.HardwareAddr(id).String()
	case isAddress && (len(id) == 1+net.IPv4len || len(id) == 1+net.IPv6len):
		return net.IP(id[1:]).String() // after the address family
	case text(string(id)) != string(bytes.Trim(id, " \x00")):
		return hex.EncodeToString(id)
	}
	return text(string(id))
}
