package vm

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"example.com/piezo/inspect"
)

// maxRawSize stays under the largest file that ext4 holds.
const maxRawSize = 16<<40 - 1<<20

func format(d inspect.Disk) string {
	if d.Size > maxRawSize {
		return "qcow2"
	}
	return "raw"
}

// Image returns the file that holds the disk, after creating a blank one if there is none.
func (m *Machine) Image(d inspect.Disk) (string, error) {
	path := filepath.Join(m.Dir, url.PathEscape(d.Name)+"."+format(d))
	sector := uint64(cmp.Or(d.SectorSize, 512))
	size := (d.Size + sector - 1) / sector * sector
	if info, err := os.Stat(path); err == nil {
		if format(d) == "raw" && uint64(info.Size()) != size {
			return "", fmt.Errorf("%s has %d bytes and the disk has %d; the file belongs to another machine, so use another folder", path, info.Size(), size)
		}
		return path, nil
	}
	if format(d) == "raw" {
		return path, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, int64(size)))
	}
	if out, err := exec.Command("qemu-img", "create", "-f", "qcow2", "--", path, strconv.FormatUint(size, 10)).CombinedOutput(); err != nil {
		return "", fmt.Errorf("a disk as large as %s needs qemu-img: %w: %s", d.Name, err, out)
	}
	return path, nil
}

// transport is the bus that the virtual machine has the disk on: its own, where QEMU can do that, else "scsi".
func transport(d inspect.Disk) string {
	switch d.Transport {
	case "nvme", "virtio", "usb", "sas":
		return d.Transport
	case "nvme-of":
		return "nvme"
	case "sata", "ata":
		if d.SectorSize <= 512 && !d.ReadOnly && len(d.Paths) < 2 {
			return "sata"
		}
	}
	return "scsi"
}

// disks attaches the machine's disks, and the optical drive if there is an ISO.
func (b *builder) disks() error {
	seen := map[string]bool{}
	for i, d := range b.Facts.Disks {
		if d.Name == "" || seen[d.Name] {
			return fmt.Errorf("disk %d has the name %q; each disk must have a unique name", i+1, d.Name)
		}
		seen[d.Name] = true
		if d.Size == 0 {
			b.addDifference("%s, which has no medium, is left out", d.Name)
			continue
		}
		image, err := b.Image(d)
		if err != nil {
			return err
		}
		if d.Transport != "" && transport(d) != d.Transport {
			b.addDifference("%s is %s, not %s", d.Name, transport(d), d.Transport)
		}
		b.attach(fmt.Sprintf("disk%d", i), image, d)
	}
	if b.boot.ISO != "" {
		b.add("-drive", options("if=none,id=iso,format=raw,media=cdrom,readonly=on").with("file.filename", b.boot.ISO))
		b.devices = append(b.devices, options("ide-cd,drive=iso,bus=ide.5").with("bootindex", b.bootIndex(ISO)))
	}
	return nil
}

// attach connects the disk once for each of its paths.
func (b *builder) attach(id, image string, d inspect.Disk) {
	paths := max(1, len(d.Paths))
	if transport(d) == "nvme" {
		b.nvme(id, paths, b.drive(id, image, d), d)
		return
	}
	for path := range paths {
		id := fmt.Sprintf("%s-%d", id, path)
		drive := b.drive(id, image, d)
		if path == 0 {
			drive = drive.with("bootindex", b.bootIndex(d.Name))
		}
		switch transport(d) {
		case "virtio":
			b.cards = append(b.cards, "virtio-blk-pci"+drive.with("serial", b.truncate(d, "serial", d.Serial, 20)))
		case "sata":
			b.sata(drive, d)
		case "usb":
			bus, port := b.port("usb", 15, "qemu-xhci,p2=15,p3=15")
			b.devices = append(b.devices, options(fmt.Sprintf("usb-bot,id=%s,bus=%s,port=%d", id, bus, port+1)).with("serial", d.Serial))
			b.scsi(drive.with("bus", id+".0"), d)
		case "sas":
			bus, port := b.port(fmt.Sprintf("sas%d-", path), 8, "mptsas1068")
			b.scsi(drive.with("bus", bus).with("scsi-id", strconv.Itoa(port)), d)
		default:
			bus, port := b.port(fmt.Sprintf("scsi%d-", path), 256, "virtio-scsi-pci")
			b.scsi(drive.with("bus", bus).with("scsi-id", strconv.Itoa(port)), d)
		}
	}
}

// drive opens the image, and returns the options that tie a device to it.
func (b *builder) drive(id, image string, d inspect.Disk) options {
	drive := options("if=none,cache=unsafe,discard=unmap").with("id", id+"-drive").with("format", format(d)).with("file.filename", image)
	if d.ReadOnly {
		drive += ",readonly=on"
	}
	if len(d.Paths) > 1 {
		drive += ",file.locking=off"
	}
	b.add("-drive", drive)
	device := options("").with("drive", id+"-drive")
	if d.SectorSize > 512 {
		size := strconv.Itoa(d.SectorSize)
		device = device.with("logical_block_size", size).with("physical_block_size", size)
	}
	return device
}

// port returns the next free port of a kind, adding a controller when the last is full.
func (b *builder) port(kind string, ports int, controller options) (bus string, port int) {
	n := b.ports[kind]
	b.ports[kind]++
	id := kind + strconv.Itoa(n/ports)
	if n%ports == 0 {
		b.cards = append(b.cards, controller.with("id", id))
	}
	return id + ".0", n % ports
}

func (b *builder) nvme(id string, paths int, drive options, d inspect.Disk) {
	if d.Model != "" {
		b.addDifference("%s has QEMU's model name, not %q", d.Name, d.Model)
	}
	// QEMU requires a serial.
	controller := options("nvme").with("serial", cmp.Or(b.truncate(d, "serial", d.Serial, 20), id))
	if paths > 1 {
		b.add("-device", options("nvme-subsys").with("id", id).with("nqn", id))
		controller = controller.with("subsys", id)
	}
	for path := range paths {
		b.cards = append(b.cards, controller.with("id", fmt.Sprintf("%s-%d", id, path)))
	}
	if d.WWN != "" {
		b.addDifference("%s has a different WWN, because Linux ignores the ids of QEMU's NVMe disks", d.Name)
	}
	b.devices = append(b.devices, "nvme-ns"+drive.with("bus", id+"-0").with("bootindex", b.bootIndex(d.Name)))
}

func (b *builder) sata(drive options, d inspect.Disk) {
	// The chipset has six ports; the last is the optical drive's.
	bus := fmt.Sprintf("ide.%d", b.ports["ide"])
	if b.ports["ide"]++; b.ports["ide"] > 5 {
		first, port := b.port("ahci", 6, "ich9-ahci")
		bus = strings.TrimSuffix(first, "0") + strconv.Itoa(port)
	}
	b.devices = append(b.devices, "ide-hd"+drive.with("bus", bus).with("serial", b.truncate(d, "serial", d.Serial, 20)).
		with("model", b.truncate(d, "model", d.Model, 40)).with("wwn", b.wwn(d)).with("rotation_rate", rotation(d)))
}

func (b *builder) scsi(drive options, d inspect.Disk) {
	device := "scsi-hd" + drive.with("vendor", b.truncate(d, "vendor", d.Vendor, 8)).with("product", b.truncate(d, "model", d.Model, 16)).
		with("serial", b.truncate(d, "serial", d.Serial, 36)).with("wwn", b.wwn(d)).with("rotation_rate", rotation(d))
	// Left alone, QEMU makes up an id from the drive's name, which differs from path to path.
	device = device.with("device_id", d.Serial[:min(len(d.Serial), 20)])
	if d.Serial == "" {
		device += ",device_id="
	}
	if d.Removable {
		device += ",removable=on"
	}
	b.devices = append(b.devices, device)
}

// truncate shortens a value to the length that the bus allows.
func (b *builder) truncate(d inspect.Disk, field, value string, limit int) string {
	if len(value) > limit {
		value = value[:limit]
		b.addDifference("%s has its %s shortened to %q", d.Name, field, value)
	}
	return value
}

var hexWWN = regexp.MustCompile(`(?i)^(?:0x|naa\.|eui\.)?([0-9a-f]{16,})$`)

// wwn is the disk's WWN in the 64 bits that QEMU takes. Long ones differ at their end.
func (b *builder) wwn(d inspect.Disk) string {
	match := hexWWN.FindStringSubmatch(d.WWN)
	switch {
	case d.WWN == "":
		return ""
	case match == nil:
		b.addDifference("%s has no WWN, because QEMU cannot use the real one", d.Name)
		return ""
	case len(match[1]) > 16:
		short := "0x5" + match[1][len(match[1])-15:]
		b.addDifference("%s has its WWN shortened to %s", d.Name, short)
		return short
	}
	return "0x" + match[1]
}

func rotation(d inspect.Disk) string {
	switch {
	case d.Rotational == nil:
		return ""
	case *d.Rotational:
		return "7200"
	}
	return "1" // solid state
}
