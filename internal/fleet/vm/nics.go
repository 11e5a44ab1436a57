package vm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"example.com/piezo/inspect"
)

// Host is the host's loopback, as seen through a virtual machine's first cabled port.
const Host = "10.0.2.2"

// HasLink reports whether the virtual machine has this port, and a link on it.
func HasLink(nic inspect.NIC) bool { return !nic.BMC && (nic.Carrier == nil || *nic.Carrier) }

func (b *builder) nics() error {
	unplug, subnet := "", 2
	for i, nic := range b.Facts.NICs {
		if nic.BMC {
			b.addDifference("%s, the BMC's port, is left out", nic.Name)
			continue
		}
		id := fmt.Sprintf("net%d", i)
		netdev := options(b.boot.Netdevs[nic.Name])
		if netdev == "" {
			netdev = options(fmt.Sprintf("user,ipv6=off,net=10.0.%d.0/24", subnet)).with("bootfile", b.boot.BootFile)
			if b.boot.Isolated {
				netdev += ",restrict=on"
			}
			if HasLink(nic) {
				subnet++
			}
		}
		b.add("-netdev", netdev.with("id", id))

		card := options("virtio-net-pci")
		if nic.Speed > 0 {
			card = card.with("speed", strconv.Itoa(nic.Speed)) + ",duplex=full"
		}
		card = card.with("netdev", id).with("mac", nic.MAC)
		if index := b.bootIndex(nic.Name); index != "" {
			card = card.with("bootindex", index)
		} else {
			card += ",romfile="
		}
		b.cards = append(b.cards, card)
		if !HasLink(nic) {
			unplug += "set_link " + id + " off\n"
		}
	}
	if unplug == "" {
		return nil
	}
	// Only QEMU's monitor can take a link down. It reads these commands as it starts.
	monitor := filepath.Join(b.Dir, "monitor")
	b.add("-chardev", options("pipe,id=monitor").with("path", monitor))
	b.add("-mon", "chardev=monitor")
	return errors.Join(os.WriteFile(monitor+".in", []byte(unplug), 0o600), os.WriteFile(monitor+".out", nil, 0o600))
}
