package iso9660

import (
	"errors"
	"hash/crc32"
	"slices"
)

// A hybrid image has partition tables so that it also boots as a disk. They
// must follow when it grows. Their libraries reject what isohybrid writes: a
// partition that starts at sector 0 and contains the next one.

const (
	sectorSize = 512
	// A partition that starts no later than the volume descriptors is the whole filesystem.
	lastVolumeStart = firstDescriptor / sectorSize
)

// A partition is a table's entry, and its first and last sector.
type partition struct {
	entry       []byte
	first, last uint64
}

// volumePartition returns the entry of the partition that holds the filesystem, if it can grow without reaching into another.
func volumePartition(all []partition) []byte {
	for _, p := range all {
		if p.first <= lastVolumeStart && !slices.ContainsFunc(all, func(other partition) bool { return other.last > p.last }) {
			return p.entry
		}
	}
	return nil
}

func (img *Image) growMBR(imageEnd int64) error {
	const tableOffset, entrySize, protective = 446, 16, 0xee
	mbr, err := img.read(0, sectorSize)
	if err != nil || string(mbr[510:]) != "\x55\xaa" {
		return err
	}
	var all []partition
	for entry := range slices.Chunk(mbr[tableOffset:510], entrySize) {
		if first, count := uint64(le.Uint32(entry[8:])), uint64(le.Uint32(entry[12:])); count > 0 {
			all = append(all, partition{entry, first, first + count - 1})
		}
	}
	entry := volumePartition(all)
	if entry == nil {
		return nil
	}
	sectors := uint32(imageEnd / sectorSize)
	le.PutUint32(entry[12:], sectors-le.Uint32(entry[8:]))
	// A BIOS may take the geometry from the last head and sector, so only the cylinder changes.
	if perCylinder := (uint32(entry[5]) + 1) * uint32(entry[6]&63); perCylinder > 0 && entry[4] != protective {
		cylinder := min((sectors-1)/perCylinder, 1023)
		entry[6], entry[7] = entry[6]&63|byte(cylinder>>8<<6), byte(cylinder)
	}
	return img.write(0, mbr)
}

// Offsets in a GPT header.
const (
	gptHeaderSize, gptHeaderCRC                     = 12, 16
	gptSelf, gptOther, gptLastUsable                = 24, 32, 48
	gptTable, gptEntries, gptEntrySize, gptTableCRC = 72, 80, 84, 88
)

// growGPT moves the backup table to the new end.
func (img *Image) growGPT(volumeEnd, imageEnd int64) error {
	header, err := img.read(sectorSize, sectorSize)
	if err != nil || string(header[:8]) != "EFI PART" {
		return err
	}
	headerSize, entrySize := le.Uint32(header[gptHeaderSize:]), int64(le.Uint32(header[gptEntrySize:]))
	tableSector, tableSize := le.Uint64(header[gptTable:]), int64(le.Uint32(header[gptEntries:]))*min(entrySize, firstDescriptor)
	if headerSize < 92 || headerSize > sectorSize || entrySize < 128 || entrySize > sectorSize || tableSector > lastVolumeStart || int64(tableSector)*sectorSize+tableSize > firstDescriptor {
		return errors.New("its GPT is damaged")
	}
	table, err := img.read(int64(tableSector)*sectorSize, tableSize)
	if err != nil {
		return err
	}
	var all []partition
	for entry := range slices.Chunk(table, int(entrySize)) {
		if last := le.Uint64(entry[40:]); last > 0 {
			all = append(all, partition{entry, le.Uint64(entry[32:]), last})
		}
	}
	if entry := volumePartition(all); entry != nil {
		le.PutUint64(entry[40:], uint64(volumeEnd/sectorSize-1))
	}
	le.PutUint32(header[gptTableCRC:], crc32.ChecksumIEEE(table))

	backup := uint64(imageEnd/sectorSize - 1)
	backupTable := backup - uint64(roundUp(tableSize, sectorSize)/sectorSize)
	le.PutUint64(header[gptLastUsable:], backupTable-1)
	writeCopy := func(self, other, tableAt uint64) error {
		le.PutUint64(header[gptSelf:], self)
		le.PutUint64(header[gptOther:], other)
		le.PutUint64(header[gptTable:], tableAt)
		le.PutUint32(header[gptHeaderCRC:], 0)
		le.PutUint32(header[gptHeaderCRC:], crc32.ChecksumIEEE(header[:headerSize]))
		return errors.Join(img.write(int64(self)*sectorSize, header), img.write(int64(tableAt)*sectorSize, table))
	}
	return errors.Join(writeCopy(1, backup, tableSector), writeCopy(backup, 1, backupTable))
}
