package iso9660

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const area = "images/ignition.img"

// Each layout is a script that makes in.iso from the folder tree.
var layouts = map[string]string{
	// Fedora CoreOS on x86_64: Joliet, and isohybrid's overlapping MBR and GPT.
	"isohybrid": `xorriso -as mkisofs -V live -r -J -isohybrid-mbr mbr -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table \
		-eltorito-alt-boot -e images/efiboot.img -no-emul-boot -isohybrid-gpt-basdat -o in.iso tree`,
	"no partitions":  `xorriso -as mkisofs -V live -r -J -e images/efiboot.img -no-emul-boot -o in.iso tree`,
	"protective MBR": `xorriso -as mkisofs -V live -r --protective-msdos-label -efi-boot-part --efi-boot-image --efi-boot images/efiboot.img -o in.iso tree`,
	"appended ESP":   `xorriso -as mkisofs -V live -r -append_partition 2 0xef tree/images/efiboot.img -appended_part_as_gpt -o in.iso tree`,
}

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs xorriso, sfdisk and blkid")
	}
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

func makeISO(t testing.TB, layout string) (dir string) {
	dir = t.TempDir()
	shell(t, dir, `mkdir -p tree/images/pxeboot; truncate -s 432 mbr
		for name in images/efiboot.img images/pxeboot/vmlinuz images/file{1..80}; do seq -f "$name %g" 200 > tree/$name; done
		{ head -c 64 /dev/zero; printf '\xfb\xc0\x78\x70'; head -c 4028 /dev/zero; } > tree/isolinux.bin
		echo old-secret > tree/`+area+`; truncate -s 256K tree/`+area+"\n"+layouts[layout])
	return dir
}

func TestRealToolsReadTheReplacedFile(t *testing.T) {
	for layout := range layouts {
		for _, size := range []int{256 << 10, 256<<10 + 1, 3_000_001} {
			dir := makeISO(t, layout)
			contents := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(contents)
			shell(t, dir, "cp in.iso out.iso")
			file, err := os.OpenFile(filepath.Join(dir, "out.iso"), os.O_RDWR, 0)
			if err != nil {
				t.Fatal(err)
			}
			info, _ := file.Stat()
			img, err := Open(file, info.Size())
			if err == nil {
				err = img.Replace(area, io.NewSectionReader(bytes.NewReader(contents), 0, int64(size)))
			}
			if _ = file.Close(); err != nil {
				t.Fatalf("%s: %v", layout, err)
			}
			if grown := img.size > info.Size(); grown != (size > 256<<10) {
				t.Errorf("%s with %d bytes: grown is %v", layout, size, grown)
			}

			// Rock Ridge first, then Joliet where there is one.
			for _, tree := range []string{"any", "norock"} {
				got := shell(t, dir, `chmod -R u+w .; rm -rf in out
					for name in in out; do xorriso -osirrox on -read_fs `+tree+` -indev $name.iso -extract / $name; done
					diff -r --ignore-file-name-case -x ignition.img -x IGNITION.IMG in out
					find out -iname ignition.img -exec cat {} +`)
				if rest, ok := strings.CutPrefix(got, string(contents)); !ok || strings.Trim(rest, "\x00") != "" {
					t.Errorf("%s with %d bytes: the tree %q has other contents", layout, size, tree)
				}
			}
			shell(t, dir, `chmod -R u+w .
				if grep -q old-secret out.iso; then exit 1; fi
				same() { diff <(eval "${1//@/in.iso}" 2>&1 | sed s/in.iso/out.iso/g) <(eval "${1//@/out.iso}" 2>&1); }
				same 'blkid -p -s LABEL -s UUID -s TYPE -s PTTYPE -s PTUUID @'
				same 'xorriso -indev @ -report_el_torito plain 2> /dev/null | grep "^El Torito" | grep -v blks'
				same 'xorriso -indev @ -report_system_area plain 2> /dev/null | grep -Ei "path|GUID|problem"'
				same 'sfdisk --dump @ | grep -v "grain\|last-lba\|^...*iso1 "'`)
			if layout == "isohybrid" {
				if got := shell(t, dir, `sfdisk -l -o Sectors -q out.iso | awk 'NR == 2 { print $1 * 512 }'; stat -c %s out.iso`); len(strings.Fields(got)) != 2 || strings.Fields(got)[0] != strings.Fields(got)[1] {
					t.Errorf("the first partition and the image have the sizes %q", got)
				}
			}
		}
	}
}

// memory is an image that refuses to grow much, so that a fuzzed size cannot fill the disk.
type memory []byte

func (m memory) ReadAt(p []byte, at int64) (int, error) { return bytes.NewReader(m).ReadAt(p, at) }

func (m memory) WriteAt(p []byte, at int64) (int, error) {
	if at < 0 || at+int64(len(p)) > int64(len(m)) {
		return 0, io.ErrShortWrite
	}
	return copy(m[at:], p), nil
}

func FuzzReplace(f *testing.F) {
	// The tables, the first descriptor and the root directory of an image with one empty file.
	tables, descriptor, directory := make([]byte, 3*sectorSize), make([]byte, 256), make([]byte, 34)
	copy(tables[510:], "\x55\xaaEFI PART\x00\x00\x01\x00\x5c")
	tables[446+12], tables[512+gptTable], tables[512+gptEntries], tables[512+gptEntrySize] = 76, 2, 4, 128
	copy(descriptor, "\x01CD001")
	descriptor[rootRecordField+extentField], descriptor[rootRecordField+sizeField] = 18, 34
	directory[0], directory[nameLengthField], directory[nameLengthField+1] = 34, 1, 'A'
	f.Add(tables, descriptor, directory)
	f.Fuzz(func(t *testing.T, tables, descriptor, directory []byte) {
		data := make(memory, 1<<20)
		copy(data[:firstDescriptor], tables)
		copy(data[firstDescriptor:][:blockSize], descriptor)
		copy(data[17*blockSize:], "\xffCD001")
		copy(data[18*blockSize:][:blockSize], directory)
		img, err := Open(data, 19*blockSize)
		if err != nil || img.Replace("a", io.NewSectionReader(strings.NewReader("new"), 0, 3)) != nil {
			return
		}
		if img.size%(1<<20) != 0 && img.size != 19*blockSize {
			t.Errorf("the image grew to %d bytes", img.size)
		}
	})
}
