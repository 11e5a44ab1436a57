package install

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/ulikunitz/xz"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// rawImage has a partition of 1 MiB for each label, which starts like an ext4 filesystem.
func rawImage(sector int, labels ...string) []byte {
	le := binary.LittleEndian
	image := make([]byte, (len(labels)+2)<<20)
	header, entries := image[sector:], image[2*sector:][:128*128]
	for i, label := range labels {
		start := (i + 1) << 20
		entries[i*128] = 1
		le.PutUint64(entries[i*128+32:], uint64(start/sector))
		le.PutUint64(entries[i*128+40:], uint64((start+1<<20)/sector-1))
		le.PutUint16(image[start+1080:], 0xef53)
		copy(image[start+1144:], label)
	}
	copy(header, "EFI PART")
	le.PutUint64(header[72:], 2)
	le.PutUint32(header[80:], 128)
	le.PutUint32(header[84:], 128)
	le.PutUint32(header[88:], crc32.ChecksumIEEE(entries))
	return image
}

func compressed(t *testing.T, format string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if format == "xz" {
		var err error
		w, err = xz.NewWriter(&out)
		check(t, err)
	}
	_, err := w.Write(data)
	check(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

// testRun is a run on a host that is only a folder.
func testRun(t *testing.T, p *Plan) *run {
	r := newRun(p, Options{HostRoot: t.TempDir()})
	check(t, os.MkdirAll(r.path(imageDir), 0o700))
	return r
}

func TestScan(t *testing.T) {
	good := rawImage(512, "esp", "boot", "root")
	gz := compressed(t, "gz", good)
	badSum := slices.Clone(gz)
	badSum[len(badSum)-6]++
	badTable := slices.Clone(good)
	badTable[1024+32]++
	sized := func(bytes uint64) func(*inspect.Disk) { return func(d *inspect.Disk) { d.Size = bytes } }
	fourK := func(d *inspect.Disk) { d.SectorSize = 4096 }
	savedAt := func(start uint64) func(*inspect.Disk) {
		return func(d *inspect.Disk) { part("data", xfs("d"))(d); d.Partitions[0].Start = start }
	}
	for _, c := range []struct {
		name  string
		image []byte
		disk  func(*inspect.Disk)
		err   string
	}{
		{"raw", good, sized(5 << 20), ""},
		{"gzip", gz, sized(5 << 20), ""},
		{"xz", compressed(t, "xz", good), sized(gb), ""},
		{"4Kn", rawImage(4096, "esp", "boot"), fourK, ""},
		{"the ordinary image on 4Kn", good, fourK, "made for 512-byte sectors and sda has 4096"},
		{"the 4Kn image on an ordinary disk", rawImage(4096, "boot"), sized(gb), "made for 4096-byte sectors"},
		{"a sector too large", good, sized(5<<20 - 512), "does not fit"},
		{"too large once decompressed", compressed(t, "gz", append(slices.Clone(good), make([]byte, 4<<20)...)), sized(6 << 20), "does not fit"},
		{"up to a saved partition", gz, savedAt(5 << 20), ""},
		{"into a saved partition", gz, savedAt(5<<20 - 512), "would overwrite saved partition sda1"},
		{"cut short", good[:7<<19], sized(gb), "ends before"},
		{"cut short, then compressed", compressed(t, "gz", good[:7<<19]), sized(gb), "ends before"},
		{"compressed, then cut short", gz[:len(gz)-20], sized(gb), "unexpected EOF"},
		{"a wrong checksum", badSum, sized(gb), "checksum"},
		{"a damaged table", badTable, sized(gb), "damaged"},
		{"a web page", []byte("<html>"), sized(gb), "no disk image"},
		{"no table", make([]byte, 2<<20), sized(gb), "no GPT"},
		{"no boot filesystem", rawImage(512, "root"), sized(gb), "has 0 ext4 filesystems"},
		{"two boot filesystems", rawImage(512, "boot", "boot"), sized(gb), "has 2 ext4 filesystems"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planFor(t, machine(disk("sda", "OS", c.disk)), "install: {save_partitions: [data], image: {file: /os, insecure: true}}")
			check(t, p.Problems.Err())
			r := testRun(t, p)
			check(t, os.WriteFile(r.path("/os"), c.image, 0o600))
			f, err := os.Open(r.path("/os"))
			check(t, err)
			defer func() { _ = f.Close() }()
			found, err := r.scan(t.Context(), f, "/os", p.fits)
			if wantError(t, err, c.err); err != nil {
				return
			}
			holder, err := os.ReadFile(r.path(found.bootFile))
			check(t, err)
			if found.boot.start != 2<<20 || !bytes.Equal(holder[2<<20:3<<20], good[2<<20:3<<20]) {
				t.Errorf("%+v is not the boot filesystem", found)
			}
		})
	}
}

func TestBootFilesystem(t *testing.T) {
	const marks = "x\n# CONSOLE-SETTINGS-START\n# CONSOLE-SETTINGS-END\n"
	for _, c := range []struct {
		name, flag, file, text, err string
		free                        int64
	}{
		{"all is there", "--console", "", "", "", 1 << 20},
		{"room for a second initramfs", "--copy-network", "", "", "", 2 << 20},
		{"no room for it", "--copy-network", "", "", "second copy of the initramfs", 1 << 20},
		{"no room for the config", "", "", "", "free", 1000},
		{"booted before", "", "ignition.firstboot", "-", "never been booted", 1 << 20},
		{"a copy of an install", "", "ignition/config.ign", "{}", "already holds", 1 << 20},
		{"a copy of a stamped install", "", "piezo/stamp.json", "{}", "already holds", 1 << 20},
		{"no console marks", "--console", "grub2/console.cfg", "x", "console settings", 1 << 20},
		{"no options in the last entry", "--append-karg", "loader/entries/b.conf", "title b\n", "0 options lines", 1 << 20},
		{"no initramfs", "--copy-network", "initrd.img", "-", "no initramfs", 1 << 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			boot := fstest.MapFS{
				"ignition.firstboot": {}, "grub2/grub.cfg": {Data: []byte(marks)}, "initrd.img": {Data: make([]byte, 1<<20)},
				"loader/entries/a.conf": {Data: []byte("options rw\ninitrd /initrd.img\n")},
			}
			if boot[c.file] = (&fstest.MapFile{Data: []byte(c.text)}); c.text == "-" || c.file == "" {
				delete(boot, c.file)
			}
			wantError(t, needs{args: []string{c.flag}, bytes: 2000}.check(boot, c.free), c.err)
		})
	}
}

// Nobody but CoreOS can sign with its keys, so this installer holds one of the test's.
func TestVerify(t *testing.T) {
	image := []byte("an image")
	sign := func() (key, signature []byte) {
		signer, err := openpgp.NewEntity("Signer", "", "signer@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
		check(t, err)
		var k, s bytes.Buffer
		w, err := armor.Encode(&k, openpgp.PublicKeyType, nil)
		check(t, err)
		check(t, errors.Join(signer.Serialize(w), w.Close(), openpgp.DetachSign(&s, signer, bytes.NewReader(image), nil)))
		return k.Bytes(), s.Bytes()
	}
	key, signature := sign()
	_, strangers := sign()
	digest := fmt.Sprintf("%X", sha256.Sum256(image))
	for _, c := range []struct {
		name             string
		spec             rules.Image
		image, signature []byte
		err              string
	}{
		{"signed", rules.Image{}, image, signature, ""},
		{"changed after signing", rules.Image{}, []byte("another"), signature, "signature is not one"},
		{"signed by a stranger", rules.Image{}, image, strangers, "signature is not one"},
		{"unsigned", rules.Image{}, image, nil, "no signature"},
		{"insecure", rules.Image{Insecure: true}, image, nil, ""},
		{"insecure forgives no bad signature", rules.Image{Insecure: true}, image, strangers, "signature is not one"},
		{"a digest", rules.Image{SHA256: digest}, image, nil, ""},
		{"a wrong digest", rules.Image{SHA256: digest, Insecure: true}, []byte("another"), nil, "its sha256 is"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := testRun(t, nil)
			program := slices.Concat(make([]byte, 2<<20-10), key, make([]byte, 100))
			writeFiles(t, r.root, map[string]string{"usr/bin/coreos-installer": string(program), stagedImage: string(c.image)})
			if c.signature != nil {
				writeFiles(t, r.root, map[string]string{stagedImage + ".sig": string(c.signature)})
			}
			f, err := os.Open(r.path(stagedImage))
			check(t, err)
			wantError(t, errors.Join(r.verify(f, &c.spec), f.Close()), c.err)
		})
	}
}

func TestOwnImage(t *testing.T) {
	r := testRun(t, nil)
	wantError(t, r.findOwnImage(512), "no image of its own")
	writeFiles(t, r.root, map[string]string{"run/coreos-installer/osmet/a.osmet": "OSMET\x00\x00\x00\x01\x060.27.0\xfb\x00\x02\x04FCOS"})
	wantError(t, r.findOwnImage(512), "")
	wantError(t, r.findOwnImage(4096), "4096-byte")
}

func TestHostDecompressor(t *testing.T) {
	if _, err := exec.LookPath("xz"); err != nil && testing.Short() {
		t.Skip("needs xz")
	}
	whole := compressed(t, "xz", rawImage(512, "boot"))
	for want, data := range map[string][]byte{"": whole, "does not decompress": whole[:len(whole)-9]} {
		plain, stop, err := (&host{root: "/"}).filter(t.Context(), bytes.NewReader(data), "xz")
		check(t, err)
		n, err := io.Copy(io.Discard, plain)
		stop()
		if wantError(t, err, want); n != 3<<20 {
			t.Errorf("read %d bytes", n)
		}
	}
}

// Run on a host that is only a folder gets as far as the image, and no further.
func TestFailureBeforeWriting(t *testing.T) {
	const image = "image: {file: /missing, insecure: true}"
	for name, c := range map[string]struct {
		disk   inspect.Disk
		action rules.Action
	}{
		"an install":  {disk("sda", "OS"), rules.Install},
		"a reinstall": {disk("sda", "OS", coreOS, stamped()), rules.Keep},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			writeFiles(t, root, map[string]string{"usr/bin/coreos-installer": "", "run/udev/control": "", "proc/cmdline": "quiet", configFile: "stale"})
			p := planFor(t, machine(c.disk), "install: {generation: 2, "+image+"}")
			err := Run(context.Background(), p, Options{HostRoot: root})
			var failure problem.Problem
			if !errors.As(err, &failure) || failure.Kind != problem.Failed || !strings.HasPrefix(err.Error(), "rules/all.yaml:2:") {
				t.Errorf("got %v", err)
			}
			if p.Action != c.action {
				t.Errorf("the action is %s", p.Action)
			}
			if left, _ := filepath.Glob(root + stageDir + "/*"); left != nil {
				t.Errorf("%v remain", left)
			}
		})
	}
}

func FuzzGPT(f *testing.F) {
	f.Add(rawImage(512, "boot", "root")[:18<<10], true)
	f.Add([]byte("EFI PART"), false)
	f.Fuzz(func(t *testing.T, head []byte, mend bool) {
		if mend && len(head) >= 1024+128*128 {
			head = slices.Clone(head)
			binary.LittleEndian.PutUint32(head[512+88:], crc32.ChecksumIEEE(head[1024:][:128*128]))
		}
		table, _ := parseGPT(head)
		var end int64
		for _, e := range table.extents {
			if e.start < end || e.size <= 0 {
				t.Fatalf("%+v overlaps", e)
			}
			end = e.end()
		}
	})
}

// What piezo reads of an installer's binary, an osmet file and a boot entry.
func FuzzInstallerFiles(f *testing.F) {
	f.Add([]byte("OSMET\x00\x00\x00\x01\x060.27.0\xfb\x00\x02"))
	f.Add(slices.Concat([]byte("x"), keysBegin, keysEnd))
	f.Add([]byte("options rw\ninitrd /a\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		osmetSector(data)
		_, _ = defaultInitrd(fstest.MapFS{"loader/entries/a.conf": {Data: data}})
		if advance, block, _ := splitKeyBlocks(data, true); advance > len(data) || block != nil && !bytes.HasPrefix(block, keysBegin) {
			t.Fatalf("advance %d, block %q", advance, block)
		}
	})
}
