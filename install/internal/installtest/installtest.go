// Package installtest has helpers for the tests of install and its inner packages.
package installtest

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// WriteFiles creates files, by their paths below dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		file := filepath.Join(dir, name)
		Check(t, os.MkdirAll(filepath.Dir(file), 0o755))
		Check(t, os.WriteFile(file, []byte(text), 0o644))
	}
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError checks that err holds text, or that there is none if text is empty.
func WantError(t testing.TB, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

// RawImage returns a disk image that has a partition of 1 MiB for each label, which starts like an ext4 filesystem.
func RawImage(sector int, labels ...string) []byte {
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
