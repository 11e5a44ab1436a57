package lab

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"example.com/piezo/inspect"
)

func (g *Guest) facts(disk string) inspect.Disk {
	g.t.Helper()
	for _, d := range g.Facts.Disks {
		if d.Name == disk {
			return d
		}
	}
	g.t.Fatalf("the guest has no disk %q", disk)
	return inspect.Disk{}
}

// Disk returns the raw file that holds a disk.
func (g *Guest) Disk(name string) string {
	g.t.Helper()
	path, err := g.Image(g.facts(name))
	check(g.t, err)
	return path
}

// Fill copies a file over the start of a disk.
func (g *Guest) Fill(disk, image string) {
	g.t.Helper()
	_, err := output(exec.Command("dd", "if="+image, "of="+g.Disk(disk), "bs=1M", "conv=notrunc"))
	check(g.t, err)
}

// Hash changes if any byte of the disk does. It skips holes, so a sparse terabyte takes no time.
func (g *Guest) Hash(disk string) string {
	g.t.Helper()
	file, err := os.Open(g.Disk(disk))
	check(g.t, err)
	defer func() { _ = file.Close() }()
	const size = 64 << 10
	hash, block, zeros := sha256.New(), make([]byte, size), make([]byte, size)
	for at := int64(0); ; at += size {
		at, err = file.Seek(at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return fmt.Sprintf("%x", hash.Sum(nil))
		}
		check(g.t, err)
		at -= at % size
		n, err := file.ReadAt(block, at)
		if !errors.Is(err, io.EOF) {
			check(g.t, err)
		}
		if !bytes.Equal(block[:n], zeros[:n]) {
			hash.Write(fmt.Appendf(nil, "%d:%s", at, block[:n]))
		}
	}
}

// ReadFile returns a file of the ext4 filesystem in the partition with that GPT
// name, without replaying its journal. If the file or the partition is missing,
// the error is [fs.ErrNotExist].
func (g *Guest) ReadFile(disk, partition, path string) (string, error) {
	g.t.Helper()
	sector := cmp.Or(g.facts(disk).SectorSize, 512)
	table, err := output(exec.Command("fdisk", "-l", "-b", strconv.Itoa(sector), "-o", "+Name", g.Disk(disk)))
	row := regexp.MustCompile(`(?m)^/.*\.raw\d+ +(\d+) .* ` + regexp.QuoteMeta(partition) + ` *$`).FindStringSubmatch(table)
	if err != nil || row == nil {
		return "", fmt.Errorf("partition %s of %s: %w", partition, disk, errors.Join(fs.ErrNotExist, err))
	}
	start, err := strconv.Atoi(row[1])
	check(g.t, err)

	var stderr strings.Builder
	cmd := exec.Command("debugfs", "-R", `cat "`+path+`"`, fmt.Sprintf("%s?offset=%d", g.Disk(disk), start*sector))
	cmd.Stderr = &stderr
	content, err := cmd.Output()
	check(g.t, err)
	// debugfs exits 0 whatever happens, and always prints its version first.
	switch _, complaint, _ := strings.Cut(stderr.String(), "\n"); {
	case strings.Contains(complaint, "File not found"):
		return "", fmt.Errorf("%s on %s of %s: %w", path, partition, disk, fs.ErrNotExist)
	case complaint != "":
		return "", fmt.Errorf("%s on %s of %s: %s", path, partition, disk, complaint)
	}
	return string(content), nil
}
