// Package lldp listens for the switch at the other end of a network port.
// It sends nothing. Start with [Listen].
package lldp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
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
