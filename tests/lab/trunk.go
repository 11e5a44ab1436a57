package lab

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"

	"github.com/vishvananda/netlink"
)

// Trunk cables a guest's NICs to a switch that carries one tagged VLAN and
// drops all else, and returns them as [vm.Boot.Netdevs]. The namespace is on
// that VLAN with the given address and prefix length. There is no DHCP, and no
// LACP. The switch runs in user space, since a host may lack VLANs and bonds.
func (n *Net) Trunk(vlan uint16, address string, nics ...string) map[string]string {
	n.t.Helper()
	link := &netlink.Tuntap{
		LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprintf("trunk%d", vlan)},
		Mode:      netlink.TUNTAP_MODE_TAP, Flags: netlink.TUNTAP_NO_PI, Queues: 1,
	}
	var ports *net.UDPConn
	check(n.t, n.Do(func() (err error) {
		if ports, err = net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
			return err
		}
		return netlink.LinkAdd(link)
	}))
	n.t.Cleanup(func() { _, _ = ports.Close(), link.Fds[0].Close() })
	n.Run("ip", "address", "add", address, "dev", link.Name)
	n.Run("ip", "link", "set", link.Name, "up")
	relay(ports, link.Fds[0], binary.BigEndian.AppendUint16([]byte{0x81, 0x00}, vlan))

	netdevs := map[string]string{}
	for _, nic := range nics {
		netdevs[nic] = fmt.Sprintf("socket,udp=%s,localaddr=127.0.0.1:0", ports.LocalAddr())
	}
	return netdevs
}

// relay passes frames, tagged among the ports and bare on the tap, until those are closed.
// Like any switch it may lose one, and answers on the port that it last heard from.
func relay(ports *net.UDPConn, tap *os.File, tag []byte) {
	const macs = 12 // the tag follows a frame's two addresses
	var heard atomic.Pointer[net.UDPAddr]
	go func() {
		for frame := make([]byte, 1<<16); ; {
			size, port, err := ports.ReadFromUDP(frame)
			if err != nil {
				return
			}
			if size > macs && bytes.HasPrefix(frame[macs:size], tag) {
				heard.Store(port)
				_, _ = tap.Write(slices.Delete(frame[:size], macs, macs+len(tag)))
			}
		}
	}()
	go func() {
		for frame := make([]byte, 1<<16); ; {
			size, err := tap.Read(frame)
			if err != nil {
				return
			}
			if port := heard.Load(); port != nil {
				_, _ = ports.WriteToUDP(slices.Insert(frame[:size], macs, tag...), port)
			}
		}
	}()
}
