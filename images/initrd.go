package images

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/ulikunitz/xz"
)

// writeInitrd writes what "coreos-installer pxe ignition wrap" and "pxe network
// wrap" would, as one archive. PXE files and ISOs both get their config this way.
func (l *Live) writeInitrd(w io.Writer, c *config) error {
	// A file's size comes before its contents, and the config may be too large to keep in memory.
	var size byteCounter
	if err := c.write(&size); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 1<<16)
	// The kernel supports only CRC32 checksums.
	compressor, err := xz.WriterConfig{CheckSum: xz.CRC32, DictCap: 1 << 20}.NewWriter(buffered)
	if err != nil {
		return err
	}
	archive := cpio{bufio.NewWriter(compressor)}
	archive.header("config.ign", syscall.S_IFREG|0o600, int(size))
	if err := c.write(archive); err != nil {
		return err
	}
	archive.pad(int(size))
	if len(l.Keyfiles) > 0 {
		// The kernel creates no parent folders.
		archive.header("etc", syscall.S_IFDIR|0o755, 0)
		archive.header("etc/coreos-firstboot-network", syscall.S_IFDIR|0o755, 0)
	}
	for _, file := range l.Keyfiles {
		archive.header("etc/coreos-firstboot-network/"+file.Name, syscall.S_IFREG|0o600, len(file.Data))
		_, _ = archive.Write(file.Data)
		archive.pad(len(file.Data))
	}
	archive.header("TRAILER!!!", 0, 0)
	return errors.Join(archive.Flush(), compressor.Close(), buffered.Flush())
}

type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

// A cpio is an archive in the newc format, owned by root and dated 1970. Flush reports any error.
type cpio struct{ *bufio.Writer }

func (c cpio) header(name string, mode, size int) {
	header := []byte("070701")
	// Inode, mode, uid, gid, links, time, size, four device numbers, name size, checksum.
	for _, field := range []int{0, mode, 0, 0, 1, 0, size, 0, 0, 0, 0, len(name) + 1, 0} {
		header = fmt.Appendf(header, "%08X", field)
	}
	n, _ := c.Write(append(header, name+"\x00"...))
	c.pad(n)
}

// pad follows size bytes with zeros, up to a multiple of four.
func (c cpio) pad(size int) { _, _ = c.Write(make([]byte, -size&3)) }
