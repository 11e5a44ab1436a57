// Package firmware controls which disk the machine starts next. Under UEFI it
// writes boot entries and BootNext: see [AddBootEntry] and [BootInstalledDisk].
// Under BIOS it can only make the firmware skip a disk: see [BIOSSkip].
package firmware

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/host"
)

const (
	bootNext        = "BootNext" + efiGlobal
	bootAttemptsVar = "PiezoHandovers" + efiPiezo
	// maxBootAttempts is how often in a row a disk may fail to start.
	maxBootAttempts = 3
)

// loaders are the possible boot loaders, best first. The last is also shim, but
// under that name it adds boot entries of its own.
var loaders = []string{"efi/*/shim" + efiArch + ".efi", "efi/*/grub" + efiArch + ".efi", "efi/boot/boot" + efiArch + ".efi"}

var efiArch = map[string]string{"amd64": "x64", "arm64": "aa64", "riscv64": "riscv64"}[runtime.GOARCH]

// AddBootEntry creates the boot entry for the system on a disk, and returns its number.
// If first is set, the entry goes first in the boot order.
func AddBootEntry(ctx context.Context, h *host.Host, name string, first bool) (uint16, error) {
	dev, t, err := blockdev.OpenGPT(h, name)
	if err != nil {
		return 0, err
	}
	defer dev.Release()
	i := slices.IndexFunc(t.Partitions, func(e blockdev.Partition) bool { return e.Type == blockdev.ESPType })
	if i < 0 {
		return 0, errors.New("it has no EFI system partition")
	}
	var loader string
	err = blockdev.WithMounted(ctx, h, name, t.Partitions[i], "vfat", "ro", func(dir string) (err error) {
		loader, err = findLoader(os.DirFS(dir))
		return err
	})
	if err != nil {
		return 0, err
	}
	return variablesOf(h).setBootEntry(loadOption(t.Partitions[i], t.SectorSize, loader), first)
}

func findLoader(esp fs.FS) (string, error) {
	files, _ := fs.Glob(esp, "*/*/*") // the pattern is valid
	for _, pattern := range loaders {
		for _, file := range files {
			if ok, _ := path.Match(pattern, strings.ToLower(file)); ok {
				return `\` + strings.ReplaceAll(file, "/", `\`), nil
			}
		}
	}
	return "", errors.New("its EFI system partition has no boot loader")
}

// SetBootNext makes a boot entry the next one to start.
func SetBootNext(h *host.Host, entry uint16) error {
	return variablesOf(h).set(bootNext, uint16Bytes(entry))
}

// ClearBootNext makes the next boot follow the boot order.
func ClearBootNext(h *host.Host) error { return variablesOf(h).remove(bootNext) }

// RemoveBootEntries removes all that piezo has put into the firmware's variables.
func RemoveBootEntries(h *host.Host) error {
	vars := variablesOf(h)
	_, own, err := vars.entries()
	if err != nil {
		return err
	}
	return errors.Join(vars.setBootOrder(vars.bootOrder(), own), vars.remove(bootNext), vars.remove(bootAttemptsVar))
}

// BootLiveSystemNext makes the next boot return to this live system, so that the
// firmware cannot start a half-written disk after a power cut.
func BootLiveSystemNext(h *host.Host) (undo func()) {
	vars := variablesOf(h)
	current, next := vars.get("BootCurrent"+efiGlobal), vars.get(bootNext)
	if len(current) != 2 {
		return func() {}
	}
	if err := vars.set(bootNext, current); err != nil {
		h.Log.Warn().Msgf("after a power cut, the firmware may start the unfinished disk: %v", err)
	}
	return func() {
		if next == nil {
			_ = vars.remove(bootNext)
		} else {
			_ = vars.set(bootNext, next)
		}
	}
}

// BootInstalledDisk makes an installed disk the next one to start. The boot order stays as it is.
func BootInstalledDisk(ctx context.Context, h *host.Host, name string) error {
	number, err := AddBootEntry(ctx, h, name, false)
	if err != nil {
		return err
	}
	if err := countBootAttempt(h, name); err != nil {
		return err
	}
	return SetBootNext(h, number)
}

// bootAttempts counts how many boots in a row have found the disk unchanged.
type bootAttempts struct {
	Disk  uint32 `json:"disk"`
	Boot  string `json:"boot"`
	Count int    `json:"count"`
}

// countBootAttempt detects firmware that accepts BootNext but does not start the
// disk. A system that has run has written to its disk, so the checksum changes.
func countBootAttempt(h *host.Host, name string) error {
	sum, err := diskChecksum(h, name)
	if err != nil {
		return err
	}
	vars := variablesOf(h)
	var last bootAttempts
	if json.Unmarshal(vars.get(bootAttemptsVar), &last) != nil || last.Disk != sum {
		last = bootAttempts{Disk: sum}
	}
	if boot := h.BootID(); boot != last.Boot {
		if last.Count > maxBootAttempts {
			last.Count = 0 // piezo stopped last time, so a person has restarted the machine
		}
		last.Boot, last.Count = boot, last.Count+1
	}
	data, _ := json.Marshal(last)
	if err := vars.set(bootAttemptsVar, data); err != nil {
		h.Log.Warn().Msgf("cannot count attempts to start the disk: %v", err)
	}
	if last.Count > maxBootAttempts {
		return fmt.Errorf("the firmware was told to start it %d times, but it has not run", maxBootAttempts)
	}
	return nil
}

// diskChecksum covers the start of each partition, far enough to include a
// superblock that lies behind RAID and LUKS headers.
func diskChecksum(h *host.Host, name string) (uint32, error) {
	dev, t, err := blockdev.OpenGPT(h, name)
	if err != nil {
		return 0, err
	}
	defer dev.Release()
	sum, buf := crc32.NewIEEE(), make([]byte, 1<<20)
	for i, e := range t.Partitions {
		span := int64(1 << 20)
		if i >= 3 { // root is the fourth partition
			span = 160 << 20
		}
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(dev, e.Start, min(span, e.Size)), buf); err != nil {
			return 0, err
		}
	}
	return sum.Sum32(), nil
}
