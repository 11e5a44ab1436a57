package inspect

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/piezo/inspect/internal/udev"
)

const dmi = "/sys/class/dmi/id"

func TestPlatform(t *testing.T) {
	r := newFixture(t)
	r.write(dmi, "sys_vendor=Tern Inc.", "product_name=Rack R750", "product_serial= 4QX7L02\x1b ", "product_sku=SKU=0B12",
		"product_uuid=4C4C4544-0051-5810-8037-B4C04F4C3032", "board_serial=.4QX7L02.CN77", "chassis_serial=CH-9", "chassis_asset_tag=IT-204",
		"bios_vendor=Tern", "bios_version=1.0")
	r.write("/proc", "sys/kernel/arch=x86_64", "meminfo=MemTotal: 131000000 kB")
	for n := range 8 {
		r.add("/proc/cpuinfo", fmt.Sprintf("processor\t: %d\nvendor_id\t: AuthenticAMD\nmodel name\t: EPYC 9124\nflags\t\t: svm avx2\n", n))
		r.write(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology", n), fmt.Sprint("physical_package_id=", n/4), fmt.Sprint("core_id=", n%2))
	}
	r.write(udev.DataDir, "+dmi:id=E:MEMORY_DEVICE_0_SIZE=68719476736\nE:MEMORY_DEVICE_1_PRESENT=0\nE:MEMORY_DEVICE_2_SIZE=68719476736")
	r.write("/sys/class/tpm/tpm0", "dev=10:224")
	r.write("/sys/firmware/efi/efivars", "Other=")
	r.must(os.WriteFile(r.dir+"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", []byte{6, 0, 0, 0, 1}, 0o644))
	r.link("/sys/bus/pci/devices/0000:17:00.0", "/sys/devices/pci0000:16/0000:17:00.0")
	r.write("/sys/bus/pci/devices/0000:17:00.0", "class=0x030200", "vendor=0x10de", "device=0x20B5")
	r.link("/sys/devices/pci0000:16/0000:17:00.0/driver", "/sys/bus/pci/drivers/nouveau")

	equal(t, r.facts(), &Facts{
		Version: 1,
		System: System{Vendor: "Tern Inc.", Product: "Rack R750", Serial: "4QX7L02", UUID: "4c4c4544-0051-5810-8037-b4c04f4c3032",
			SKU: "SKU=0B12", BoardSerial: ".4QX7L02.CN77", ChassisSerial: "CH-9", AssetTag: "IT-204"},
		Firmware: Firmware{Mode: "uefi", SecureBoot: true, TPM: new(true), Vendor: "Tern", Version: "1.0"},
		CPU:      CPU{Arch: "x86_64", Vendor: "AuthenticAMD", Model: "EPYC 9124", Sockets: 2, Cores: 4, Threads: 8, Flags: []string{"svm", "avx2"}},
		Memory:   128 << 30,
		PCI:      []PCIDevice{{Address: "0000:17:00.0", Class: "0302", Vendor: "10de", Device: "20b5", Driver: "nouveau"}},
	})
}

func TestPlaceholdersAreLeftOut(t *testing.T) {
	r := newFixture(t)
	r.write(dmi, "sys_vendor=System manufacturer", "product_name=To be filled by O.E.M.", "product_serial=0123456789", "board_serial=ZM19AS004417",
		"product_uuid=03000200-0400-0500-0006-000700080009", "chassis_serial=Default string", "chassis_asset_tag=Asset-1234567890")
	equal(t, r.facts().System, System{BoardSerial: "ZM19AS004417"})
}

func TestPlaceholder(t *testing.T) {
	for text := range strings.SplitSeq("| |To Be Filled By O.E.M.|to_be_filled_by_o.e.m.|Default string|Not Specified|NOT APPLICABLE|N/A|None|(none)|unknown|OEM|O.E.M.|-|"+
		"System Serial Number|SystemSerialNumb|Chassis Serial Number|Unspecified System Serial Number|Unspecified Base Board Serial Number|"+
		"PCA_number.ACC|OEM_Serial|INVALID|empty|0123456789|1234567890|12345|12345678|SYS-1234567890|MB-1234567890|SN-12345|0|0000000|111|11111111|xxxxxxxx|XX|"+
		"00000000-0000-0000-0000-000000000000|FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF|03000200-0400-0500-0006-000700080009|00020003-0004-0005-0006-000700080009|"+
		"12345678-1234-5678-90AB-CDDEEFAABBCC|01010101-0101-0101-0101-010101010101|Not Settable|Asset-1234567890|System Product Name|All Series", "|") {
		if !Placeholder(text) {
			t.Errorf("%q passes for an id", text)
		}
	}
	for _, text := range []string{"00000000-0000-0000-0000-3cecef4a11b2", "1234", "123456A", "SN-1", "SN-20931", "0012345", "X1", "10101", "None4", "S2281940X71"} {
		if Placeholder(text) {
			t.Errorf("%q is taken for filler", text)
		}
	}
}

func TestMachineWithoutDMI(t *testing.T) {
	for _, dir := range []string{"/proc/device-tree", "/sys/firmware/devicetree/base"} {
		r := newFixture(t)
		r.write(dir, "model=Petrel Board 5\x00")
		r.write("/proc", "sys/kernel/arch=aarch64", "meminfo=MemTotal: 4000 kB")
		r.port("platform/fe1c0000.ethernet", "end0", "rk_gmac", "02:00:5e:10:00:07")
		equal(t, r.facts(), &Facts{Version: 1, System: System{Product: "Petrel Board 5"}, Firmware: Firmware{TPM: new(false)}, CPU: CPU{Arch: "aarch64"}, Memory: 4000 << 10,
			NICs: []NIC{{Name: "end0", MAC: "02:00:5e:10:00:07", Driver: "rk_gmac"}}})
	}
}

func TestVirtual(t *testing.T) {
	for file, want := range map[string]bool{dmi + "/sys_vendor=QEMU": true, "/sys/hypervisor/type=xen": true, dmi + "/sys_vendor=Microsoft Corporation": false} {
		r := newFixture(t)
		r.write("", file)
		equal(t, r.facts().System.Virtual, want)
	}
}

func TestRootReadsNothingElse(t *testing.T) {
	elsewhere := newFixture(t)
	elsewhere.write(dmi, "product_serial=HOST1")
	elsewhere.sata("sda", 1, "HOST2")
	t.Setenv("GHW_CHROOT", elsewhere.dir)
	facts, err := Machine(t.Context(), Options{Root: newFixture(t).dir, HostRoot: elsewhere.dir, LLDP: true})
	elsewhere.must(err)
	equal(t, facts, &Facts{Version: 1, Firmware: Firmware{Mode: "bios", TPM: new(false)}})

	for _, name := range []string{dmi, dmi + "/product_serial", "/sys/block", udev.DataDir} {
		r := newFixture(t)
		r.write(dmi, "product_serial=")
		r.must(os.RemoveAll(r.dir + name))
		r.must(os.Symlink(elsewhere.dir+name, r.dir+name))
		if facts, err := Machine(t.Context(), Options{Root: r.dir}); err == nil {
			t.Errorf("followed %s out of the root: %+v", name, facts)
		}
	}
}
