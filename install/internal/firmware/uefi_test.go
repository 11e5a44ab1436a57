package firmware

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/internal/host"
)

func testVars(t *testing.T, h *host.Host) efivars {
	vars := variablesOf(h)
	installtest.Check(t, os.MkdirAll(string(vars), 0o755))
	installtest.Check(t, errors.Join(vars.set(bootVariable(0), []byte("PXE")), vars.set(bootVariable(2), []byte("USB")), vars.set("BootOrder"+efiGlobal, uint16Bytes(2, 0))))
	return vars
}

func TestBootEntriesDoNotPileUp(t *testing.T) {
	vars := testVars(t, &host.Host{Root: t.TempDir()})
	enter := func(guid byte, first bool, want ...uint16) {
		t.Helper()
		option := loadOption(blockdev.Partition{GUID: [16]byte{guid}}, 512, `\a.efi`)
		number, err := vars.setBootEntry(option, first)
		installtest.Check(t, err)
		all, _, err := vars.entries()
		installtest.Check(t, err)
		if order := vars.get("BootOrder" + efiGlobal); !slices.Equal(order, uint16Bytes(want...)) || len(all) != 3 || !slices.Equal(vars.get(bootVariable(number)), option) {
			t.Errorf("order %v of entries %v, want %v", order, all, want)
		}
	}
	enter(1, false, 2, 0, 1)
	enter(1, true, 1, 2, 0)
	installtest.Check(t, errors.Join(vars.set(bootVariable(0xAB), vars.get(bootVariable(1))), vars.set("BootOrder"+efiGlobal, uint16Bytes(0, 1, 0xAB, 2))))
	enter(2, false, 0, 1, 2)
}

func TestFirmwareThatNeverStartsTheDisk(t *testing.T) {
	h := &host.Host{Root: t.TempDir()}
	testVars(t, h)
	image := installtest.RawImage(512, "bios", "esp", "boot", "root")
	boot := func(id int, want string) {
		t.Helper()
		installtest.WriteFiles(t, h.Root, map[string]string{"dev/sda": string(image), "proc/sys/kernel/random/boot_id": fmt.Sprint(id)})
		installtest.WantError(t, countBootAttempt(h, "/dev/sda"), want)
	}
	for id := range 5 {
		image[4<<20]++ // the system ran, and wrote to its root filesystem
		boot(id, "")
	}
	boot(4, "") // piezo again, in the same boot
	boot(5, "")
	boot(6, "")
	boot(7, "3 times")
	boot(8, "") // a person restarted it
}

func TestFindLoader(t *testing.T) {
	esp := fstest.MapFS{}
	_, err := findLoader(esp)
	installtest.WantError(t, err, "no boot loader")
	for _, file := range []string{"EFI/BOOT/BOOT" + strings.ToUpper(efiArch) + ".EFI", "EFI/redhat/shim" + efiArch + ".efi"} {
		esp[file] = &fstest.MapFile{}
		if got, _ := findLoader(esp); got != strings.ReplaceAll("/"+file, "/", `\`) {
			t.Errorf("got %s, want %s", got, file)
		}
	}
}
