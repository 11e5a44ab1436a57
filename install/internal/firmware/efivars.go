package firmware

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf16"

	"golang.org/x/sys/unix"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/host"
)

// The vendors of EFI variables, as the end of their file names.
const (
	efiGlobal = "-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	efiPiezo  = "-5c1f0b7e-3d52-4b0a-9a67-7e0c2f6d41a9"
)

const (
	entryName     = "CoreOS (piezo)"
	persistent    = 7    // non-volatile, and visible before and after boot
	flagImmutable = 0x10 // FS_IMMUTABLE_FL
)

// efivars is the folder of the firmware's variables.
type efivars string

func variablesOf(h *host.Host) efivars { return efivars(h.Path("/sys/firmware/efi/efivars")) }

// get returns a variable's value, or nil.
func (v efivars) get(name string) []byte {
	data, err := os.ReadFile(filepath.Join(string(v), name))
	if err != nil || len(data) <= 4 {
		return nil
	}
	return data[4:]
}

// set writes a variable, unless it has that value: firmware's flash wears out.
func (v efivars) set(name string, data []byte) error {
	if slices.Equal(v.get(name), data) {
		return nil
	}
	return os.WriteFile(v.unlock(name), append([]byte{persistent, 0, 0, 0}, data...), 0o644)
}

func (v efivars) remove(name string) error {
	if err := os.Remove(v.unlock(name)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// unlock returns a variable's file, without the immutable flag that the kernel
// gives to variables it does not know. If that fails, so does the write.
func (v efivars) unlock(name string) string {
	file := filepath.Join(string(v), name)
	if f, err := os.Open(file); err == nil {
		if flags, err := unix.IoctlGetUint32(int(f.Fd()), unix.FS_IOC_GETFLAGS); err == nil && flags&flagImmutable != 0 {
			_ = unix.IoctlSetPointerInt(int(f.Fd()), unix.FS_IOC_SETFLAGS, int(flags&^flagImmutable))
		}
		_ = f.Close()
	}
	return file
}

func bootVariable(number uint16) string { return fmt.Sprintf("Boot%04X%s", number, efiGlobal) }

// entries returns the numbers of all boot entries, and of those that piezo made.
func (v efivars) entries() (all, own []uint16, err error) {
	files, err := os.ReadDir(string(v))
	if err != nil {
		return nil, nil, err
	}
	if len(files) == 0 {
		return nil, nil, errors.New("efivarfs is not mounted")
	}
	name := ucs2(entryName)
	for _, file := range files {
		var number uint16
		if _, err := fmt.Sscanf(file.Name(), "Boot%4X", &number); err != nil || file.Name() != bootVariable(number) {
			continue
		}
		all = append(all, number)
		if option := v.get(file.Name()); len(option) >= 6+len(name) && slices.Equal(option[6:6+len(name)], name) {
			own = append(own, number)
		}
	}
	return all, own, nil
}

// setBootEntry makes option piezo's only boot entry, and returns its number. Unless
// first is set, an existing entry keeps its place in the order and a new one goes last.
func (v efivars) setBootEntry(option []byte, first bool) (uint16, error) {
	all, own, err := v.entries()
	if err != nil {
		return 0, err
	}
	var number uint16
	if len(own) > 0 {
		number, own = own[0], own[1:]
	} else {
		for slices.Contains(all, number) {
			number++
		}
	}
	if err := v.set(bootVariable(number), option); err != nil {
		return 0, err
	}
	order := slices.DeleteFunc(v.bootOrder(), func(n uint16) bool { return first && n == number })
	if first {
		order = slices.Insert(order, 0, number)
	} else if !slices.Contains(order, number) {
		order = append(order, number)
	}
	return number, v.setBootOrder(order, own)
}

func (v efivars) bootOrder() (order []uint16) {
	for raw := v.get("BootOrder" + efiGlobal); len(raw) >= 2; raw = raw[2:] {
		order = append(order, binary.LittleEndian.Uint16(raw))
	}
	return order
}

// setBootOrder writes the order without the unwanted entries, and removes those.
func (v efivars) setBootOrder(order, unwanted []uint16) error {
	order = slices.DeleteFunc(order, func(n uint16) bool { return slices.Contains(unwanted, n) })
	errs := []error{v.set("BootOrder"+efiGlobal, uint16Bytes(order...))}
	for _, number := range unwanted {
		errs = append(errs, v.remove(bootVariable(number)))
	}
	return errors.Join(errs...)
}

// loadOption encodes a boot entry for a file on a partition. The partition's
// GUID finds it wherever the disk is plugged in.
func loadOption(esp blockdev.Partition, sector int64, loader string) []byte {
	le := binary.LittleEndian
	path := le.AppendUint32([]byte{4, 1, 42, 0}, esp.Number)
	path = le.AppendUint64(path, uint64(esp.Start/sector))
	path = le.AppendUint64(path, uint64(esp.Size/sector))
	path = append(append(path, esp.GUID[:]...), 2, 2) // GPT, by GUID
	file := ucs2(loader)
	path = slices.Concat(path, []byte{4, 4}, uint16Bytes(uint16(4+len(file))), file, []byte{0x7f, 0xff, 4, 0})
	active := []byte{1, 0, 0, 0}
	return slices.Concat(active, uint16Bytes(uint16(len(path))), ucs2(entryName), path)
}

func ucs2(text string) []byte { return uint16Bytes(utf16.Encode([]rune(text + "\x00"))...) }

func uint16Bytes(values ...uint16) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // numbers cannot fail
	return data
}
