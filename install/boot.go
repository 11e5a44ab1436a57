package install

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
)

// ErrStuck means that a machine is installed, but a reboot would only lead back
// to the live system.
var ErrStuck = errors.New("this machine is installed, but piezo cannot start it")

const (
	bootNext     = "BootNext" + efiGlobal
	handoversVar = "PiezoHandovers" + efiPiezo
	// maxHandovers is how often in a row a disk may fail to start.
	maxHandovers = 3
)

// loaders are the names of a boot loader, best first. The last is shim too, but
// there it would add boot entries of its own.
var loaders = []string{"efi/*/shim" + efiArch + ".efi", "efi/*/grub" + efiArch + ".efi", "efi/boot/boot" + efiArch + ".efi"}

var efiArch = map[string]string{"amd64": "x64", "arm64": "aa64", "riscv64": "riscv64"}[runtime.GOARCH]

// bootEntry gives the firmware an entry for the install on a disk, and returns its number.
func (h *host) bootEntry(ctx context.Context, name string, first bool) (uint16, error) {
	dev, t, err := h.openTable(name)
	if err != nil {
		return 0, err
	}
	defer dev.close()
	i := slices.IndexFunc(t.extents, func(e extent) bool { return e.kind == espType })
	if i < 0 {
		return 0, errors.New("it has no EFI system partition")
	}
	var loader string
	err = h.mounted(ctx, name, t.extents[i], "vfat", "ro", func(dir string) (err error) {
		loader, err = findLoader(os.DirFS(dir))
		return err
	})
	if err != nil {
		return 0, err
	}
	return h.efivars().enter(loadOption(t.extents[i], t.sector, loader), first)
}

func findLoader(esp fs.FS) (string, error) {
	files, err := fs.Glob(esp, "*/*/*")
	if err != nil {
		return "", err
	}
	for _, pattern := range loaders {
		for _, file := range files {
			if ok, _ := path.Match(pattern, strings.ToLower(file)); ok {
				return `\` + strings.ReplaceAll(file, "/", `\`), nil
			}
		}
	}
	return "", errors.New("its EFI system partition has no boot loader")
}

// returnAfterCut has the next boot come back to this live system, so that
// firmware cannot start a half-made disk. It returns how to undo that.
func (h *host) returnAfterCut() (undo func()) {
	vars := h.efivars()
	current, next := vars.get("BootCurrent"+efiGlobal), vars.get(bootNext)
	if len(current) != 2 {
		return func() {}
	}
	if err := vars.set(bootNext, current); err != nil {
		h.log.Warn().Msgf("after a power cut, firmware may start the unfinished disk: %v", err)
	}
	return func() {
		if next == nil {
			_ = vars.remove(bootNext)
		} else {
			_ = vars.set(bootNext, next)
		}
	}
}

// handOver makes a kept disk the next boot, and leaves the boot order as it is.
func (h *host) handOver(ctx context.Context, name string) error {
	number, err := h.bootEntry(ctx, name, false)
	if err != nil {
		return err
	}
	if err := h.countHandover(name); err != nil {
		return err
	}
	return h.efivars().set(bootNext, words(number))
}

// handovers is how many boots in a row have found the disk unchanged.
type handovers struct {
	Disk  uint32 `json:"disk"`
	Boot  string `json:"boot"`
	Count int    `json:"count"`
}

// countHandover notices firmware that accepts BootNext and comes back without
// having started the disk: a system that has run has written to it.
func (h *host) countHandover(name string) error {
	sum, err := h.fingerprint(name)
	if err != nil {
		return err
	}
	vars := h.efivars()
	var last handovers
	if json.Unmarshal(vars.get(handoversVar), &last) != nil || last.Disk != sum {
		last = handovers{Disk: sum}
	}
	if boot := h.bootID(); boot != last.Boot {
		if last.Count > maxHandovers {
			last.Count = 0 // piezo stopped last time, so a person has restarted the machine
		}
		last.Boot, last.Count = boot, last.Count+1
	}
	data, _ := json.Marshal(last)
	if err := vars.set(handoversVar, data); err != nil {
		h.log.Warn().Msgf("cannot count attempts to start the disk: %v", err)
	}
	if last.Count > maxHandovers {
		return fmt.Errorf("firmware was told to start it %d times, and it has not run", maxHandovers)
	}
	return nil
}

// fingerprint sums the start of each partition, far enough to take in a
// superblock that lies behind RAID and LUKS headers.
func (h *host) fingerprint(name string) (uint32, error) {
	dev, t, err := h.openTable(name)
	if err != nil {
		return 0, err
	}
	defer dev.close()
	sum, buf := crc32.NewIEEE(), make([]byte, 1<<20)
	for i, e := range t.extents {
		span := int64(1 << 20)
		if i >= len(imagePartitions)-1 { // root, and any after it
			span = 160 << 20
		}
		if _, err := io.CopyBuffer(sum, io.NewSectionReader(dev, e.start, min(span, e.size)), buf); err != nil {
			return 0, err
		}
	}
	return sum.Sum32(), nil
}
