package inspect

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/piezo/internal/bootfs"
	"example.com/piezo/internal/text/ident"
)

// StampFile is the path of the stamp on an install's boot filesystem.
const StampFile = bootfs.StampFile

// A Stamp records which fleet installed a disk, and for which machine. An install writes it last.
type Stamp struct {
	Version    int                      `json:"version"`
	Fleet      string                   `json:"fleet"`
	Source     string                   `json:"source,omitempty"` // without credentials
	Machine    MachineIDs               `json:"machine"`
	Hostname   string                   `json:"hostname,omitempty"`
	Disks      map[string][]StampedDisk `json:"disks,omitempty"` // by role
	Generation int                      `json:"generation"`
	// The next four are absent in the stamps of older releases.
	ConfigDigest string `json:"config_digest,omitempty"`
	Commit       string `json:"commit,omitempty"`    // of the fleet
	OS           string `json:"os,omitempty"`        // the release or the image that was installed
	Installed    string `json:"installed,omitempty"` // the time, in RFC 3339 form, by the machine's clock
	// Unreadable says why a stamp, or the filesystem that may contain one, could not
	// be read. The other fields are then empty: the disk has an owner, who is unknown.
	Unreadable string `json:"unreadable,omitempty"`
}

// MachineIDs identify the machine that a stamp was written for.
type MachineIDs struct {
	Serial      string   `json:"serial,omitempty"`
	BoardSerial string   `json:"board_serial,omitempty"`
	UUID        string   `json:"uuid,omitempty"`
	MACs        []string `json:"macs,omitempty"`
}

// A StampedDisk identifies one disk of the install.
type StampedDisk struct {
	Path   string `json:"path,omitempty"`
	Serial string `json:"serial,omitempty"`
	WWN    string `json:"wwn,omitempty"`
	Size   uint64 `json:"size,omitempty"`
}

// parseStamp never fails: even a corrupt stamp shows that the disk has an owner.
func parseStamp(data []byte) *Stamp {
	var s Stamp
	err := json.Unmarshal(data, &s)
	s.normalize()
	switch {
	case s.Version > Version:
		return unreadableStamp("%s has version %d, from a newer piezo", StampFile, s.Version)
	case err != nil:
		return unreadableStamp("%s is corrupt: %v", StampFile, err)
	case s.Version != Version || s.Fleet == "" || s.Unreadable != "":
		return unreadableStamp("%s is corrupt: it lacks its version or its fleet", StampFile)
	}
	return &s
}

func unreadableStamp(format string, args ...any) *Stamp {
	return &Stamp{Version: Version, Unreadable: fmt.Sprintf(format, args...)}
}

func (s *Stamp) normalize() {
	apply(ident.Printable, &s.Fleet, &s.Source, &s.Hostname, &s.ConfigDigest, &s.Commit, &s.OS, &s.Installed, &s.Unreadable)
	apply(normalID, &s.Machine.Serial, &s.Machine.BoardSerial, &s.Machine.UUID)
	if s.Fleet != "" {
		s.Generation = max(s.Generation, 1) // below that, every fleet would reinstall it
	}
	s.Machine.UUID = lowerName(s.Machine.UUID)
	for i, mac := range s.Machine.MACs {
		s.Machine.MACs[i], _ = canonicalMAC(mac)
	}
	s.Machine.MACs = slices.DeleteFunc(s.Machine.MACs, func(mac string) bool { return mac == "" })
	for _, disks := range s.Disks {
		for i := range disks {
			apply(ident.Printable, &disks[i].Path, &disks[i].Serial, &disks[i].WWN)
		}
	}
}
