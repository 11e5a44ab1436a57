package images

import (
	"bytes"
	"fmt"
	"syscall"

	"github.com/ulikunitz/xz"
)

// initrd returns what "coreos-installer pxe ignition wrap" and "pxe network wrap"
// would, as one archive, so that PXE media need no other program.
func (l *Live) initrd() ([]byte, error) {
	config, err := l.Ignition()
	if err != nil {
		return nil, err
	}
	var archive cpio
	archive.add("config.ign", syscall.S_IFREG|0o600, config)
	if len(l.Keyfiles) > 0 {
		// The kernel creates no parent folders.
		archive.add("etc", syscall.S_IFDIR|0o755, nil)
		archive.add("etc/coreos-firstboot-network", syscall.S_IFDIR|0o755, nil)
	}
	for _, file := range l.Keyfiles {
		archive.add("etc/coreos-firstboot-network/"+file.Name, syscall.S_IFREG|0o600, file.Data)
	}
	archive.add("TRAILER!!!", 0, nil)

	// The kernel supports only CRC32 checksums.
	var out bytes.Buffer
	w, err := xz.WriterConfig{CheckSum: xz.CRC32, DictCap: 1 << 20}.NewWriter(&out)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(archive); err != nil {
		return nil, err
	}
	err = w.Close()
	return out.Bytes(), err
}

// A cpio is an archive in the newc format, owned by root and dated 1970.
type cpio []byte

func (c *cpio) add(name string, mode int, data []byte) {
	*c = append(*c, "070701"...)
	// Inode, mode, uid, gid, links, time, size, four device numbers, name size, checksum.
	for _, field := range []int{0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
		*c = fmt.Appendf(*c, "%08X", field)
	}
	for _, part := range [][]byte{append([]byte(name), 0), data} {
		*c = append(*c, part...)
		*c = append(*c, make([]byte, -len(*c)&3)...)
	}
}
