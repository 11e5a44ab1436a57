package osimage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/piezo/internal/host"
)

// CheckLiveImage checks that the live system carries an OS image, as an osmet file, for a sector size.
func CheckLiveImage(h *host.Host, sector int) error {
	sector = cmp.Or(sector, 512)
	files, _ := filepath.Glob(h.Path("/run/coreos-installer/osmet") + "/*.osmet")
	for _, file := range files {
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		head, err := io.ReadAll(io.LimitReader(f, 4096))
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
		if osmetSector(head) == sector {
			return nil
		}
	}
	return fmt.Errorf("the live system has no image of its own for %d-byte sectors; set install.image", sector)
}

// osmetSector reads the sector size from the start of an osmet file, or is 0.
// After the magic and a version come a string and the size, as bincode's
// variable-length integers.
func osmetSector(head []byte) int {
	rest, ok := bytes.CutPrefix(head, []byte("OSMET\x00\x00\x00\x01"))
	if !ok || len(rest) == 0 || len(rest) < int(rest[0])+4 {
		return 0
	}
	const twoBytes = 251
	if rest = rest[1+int(rest[0]):]; rest[0] != twoBytes {
		return 0
	}
	return int(binary.LittleEndian.Uint16(rest[1:]))
}
