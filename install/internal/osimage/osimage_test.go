package osimage

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/coreos/go-semver/semver"
	"github.com/ulikunitz/xz"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/internal/host"
	"example.com/piezo/rules"
)

func compressed(t *testing.T, format string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if format == "xz" {
		var err error
		w, err = xz.NewWriter(&out)
		installtest.Check(t, err)
	}
	_, err := w.Write(data)
	installtest.Check(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

// testChecker works on a host that is only a folder.
func testChecker(t *testing.T) *checker {
	c := &checker{Request{Client: http.DefaultClient, Progress: func(string, int) {}}, &host.Host{Root: t.TempDir()}}
	installtest.Check(t, os.MkdirAll(c.host.Path(CacheDir), 0o700))
	return c
}

func TestReadLayout(t *testing.T) {
	const gb = 1 << 30
	good := installtest.RawImage(512, "esp", "boot", "root")
	gz := compressed(t, "gz", good)
	badSum := slices.Clone(gz)
	badSum[len(badSum)-6]++
	badTable := slices.Clone(good)
	badTable[1024+32]++
	sized := func(bytes uint64) func(*inspect.Disk) { return func(d *inspect.Disk) { d.Size = bytes } }
	fourK := func(d *inspect.Disk) { d.SectorSize = 4096 }
	savedAt := func(start uint64) func(*inspect.Disk) {
		return func(d *inspect.Disk) { d.Partitions = []inspect.Partition{{Name: "sda1", Label: "data", Start: start}} }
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
		{"4Kn", installtest.RawImage(4096, "esp", "boot"), fourK, ""},
		{"the ordinary image on 4Kn", good, fourK, "made for 512-byte sectors and sda has 4096"},
		{"the 4Kn image on an ordinary disk", installtest.RawImage(4096, "boot"), sized(gb), "made for 4096-byte sectors"},
		{"a sector too large", good, sized(5<<20 - 512), "does not fit"},
		{"too large once decompressed", compressed(t, "gz", append(slices.Clone(good), make([]byte, 4<<20)...)), sized(6 << 20), "does not fit"},
		{"up to a saved partition", gz, savedAt(5 << 20), ""},
		{"into a saved partition", gz, savedAt(5<<20 - 512), "would overwrite saved partition sda1"},
		{"cut short", good[:7<<19], sized(gb), "ends before"},
		{"cut short, then compressed", compressed(t, "gz", good[:7<<19]), sized(gb), "ends before"},
		{"compressed, then cut short", gz[:len(gz)-20], sized(gb), "unexpected EOF"},
		{"a wrong checksum", badSum, sized(gb), "checksum"},
		{"a damaged table", badTable, sized(gb), "damaged"},
		{"a web page", []byte("<html>"), sized(gb), "not a disk image"},
		{"no table", make([]byte, 2<<20), sized(gb), "no GPT"},
		{"no boot filesystem", installtest.RawImage(512, "root"), sized(gb), "has 0 ext4 filesystems"},
		{"two boot filesystems", installtest.RawImage(512, "boot", "boot"), sized(gb), "has 2 ext4 filesystems"},
	} {
		t.Run(c.name, func(t *testing.T) {
			target, r, dir := inspect.Disk{Name: "sda", Size: gb}, testChecker(t), t.TempDir()
			c.disk(&target)
			r.Disks, r.Saved, r.host.Root = []inspect.Disk{target}, target.Partitions, "/" // for the real xz
			installtest.Check(t, os.WriteFile(dir+"/os", c.image, 0o600))
			f, err := os.Open(dir + "/os")
			installtest.Check(t, err)
			defer func() { _ = f.Close() }()
			found, err := r.readLayout(t.Context(), f, dir+"/os", dir+"/boot")
			if installtest.WantError(t, err, c.err); err != nil {
				return
			}
			holder, err := os.ReadFile(r.host.Path(found.bootFile))
			installtest.Check(t, err)
			if found.boot.Start != 2<<20 || !bytes.Equal(holder[2<<20:3<<20], good[2<<20:3<<20]) {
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
			installtest.WantError(t, Request{InstallerArgs: []string{c.flag}, ConfigBytes: 2000}.checkBootChanges(boot, c.free), c.err)
		})
	}
}

func TestBootFilesystemWithAnOlderInstaller(t *testing.T) {
	boot := fstest.MapFS{
		"ignition.firstboot": {}, "grub2/grub.cfg": {Data: []byte("source console.cfg\n")}, "initrd.img": {Data: make([]byte, 1<<20)},
		"grub2/console.cfg":     {Data: []byte("x\n# CONSOLE-SETTINGS-START\n# CONSOLE-SETTINGS-END\n")},
		"loader/entries/a.conf": {Data: []byte("options rw\ninitrd /initrd.img\n")},
	}
	for _, c := range []struct{ version, flag, err string }{
		{"0.17.0", "--console", "no place for console settings"},
		{"0.21.0", "--console", ""},
		{"0.26.0", "--copy-network", ""},
		{"0.27.0", "--copy-network", "second copy of the initramfs"},
	} {
		installtest.WantError(t, Request{InstallerArgs: []string{c.flag}, InstallerVersion: semver.New(c.version)}.checkBootChanges(boot, 1<<20), c.err)
	}
}

func TestFreeSpaceOnALiveSystemIsLimitedByMemory(t *testing.T) {
	c := testChecker(t)
	installtest.WriteFiles(t, c.host.Root, map[string]string{"proc/meminfo": "MemTotal: 4000000 kB\nMemAvailable:     66560 kB\n"})
	if free, err := freeSpace(c.host, c.host.Path(CacheDir)); err != nil || free <= 1<<20 {
		t.Errorf("an installed system has %d bytes free: %v", free, err)
	}
	installtest.WriteFiles(t, c.host.Root, map[string]string{liveFilesystem + "/var": "", liveTmpfs + "/loopfs": ""})
	if free, err := freeSpace(c.host, c.host.Path(CacheDir)); err != nil || free != 1<<20 {
		t.Errorf("a live system has %d bytes free, want 65 MiB less the headroom: %v", free, err)
	}
}

// Nobody but CoreOS can sign with its keys, so this installer holds one of the test's.
func TestVerify(t *testing.T) {
	image := []byte("an image")
	sign := func() (key, signature []byte) {
		signer, err := openpgp.NewEntity("Signer", "", "signer@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
		installtest.Check(t, err)
		var k, s bytes.Buffer
		w, err := armor.Encode(&k, openpgp.PublicKeyType, nil)
		installtest.Check(t, err)
		installtest.Check(t, errors.Join(signer.Serialize(w), w.Close(), openpgp.DetachSign(&s, signer, bytes.NewReader(image), nil)))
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
			r := testChecker(t)
			program := slices.Concat(make([]byte, 2<<20-10), key, make([]byte, 100))
			installtest.WriteFiles(t, r.host.Root, map[string]string{"usr/bin/coreos-installer": string(program), downloadedFile: string(c.image)})
			if c.signature != nil {
				installtest.WriteFiles(t, r.host.Root, map[string]string{downloadedFile + ".sig": string(c.signature)})
			}
			f, err := os.Open(r.host.Path(downloadedFile))
			installtest.Check(t, err)
			r.Image = &c.spec
			installtest.WantError(t, errors.Join(r.verify(f), f.Close()), c.err)
		})
	}
}

func TestLiveImage(t *testing.T) {
	r := testChecker(t)
	installtest.WantError(t, CheckLiveImage(r.host, 512), "no image of its own")
	installtest.WriteFiles(t, r.host.Root, map[string]string{"run/coreos-installer/osmet/a.osmet": "OSMET\x00\x00\x00\x01\x060.27.0\xfb\x00\x02\x04FCOS"})
	installtest.WantError(t, CheckLiveImage(r.host, 512), "")
	installtest.WantError(t, CheckLiveImage(r.host, 4096), "4096-byte")
}

func TestHostDecompressor(t *testing.T) {
	if _, err := exec.LookPath("xz"); err != nil && testing.Short() {
		t.Skip("needs xz")
	}
	whole := compressed(t, "xz", installtest.RawImage(512, "boot"))
	for want, data := range map[string][]byte{"": whole, "cannot be decompressed": whole[:len(whole)-9]} {
		plain, stop, err := decompressWith(t.Context(), &host.Host{Root: "/"}, bytes.NewReader(data), "xz")
		installtest.Check(t, err)
		n, err := io.Copy(io.Discard, plain)
		stop()
		if installtest.WantError(t, err, want); n != 3<<20 {
			t.Errorf("read %d bytes", n)
		}
	}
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
