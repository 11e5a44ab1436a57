package inspect

import (
	"encoding/json"
	"fmt"
	"slices"
)

// StampFile is where a stamp lies on an install's boot filesystem.
const StampFile = "piezo/stamp.json"

// A Stamp is the last thing that an install writes: whose machine this is.
type Stamp struct {
	Version    int                      `json:"version"`
	Fleet      string                   `json:"fleet"`
	Source     string                   `json:"source,omitempty"` // without credentials
	Machine    MachineIDs               `json:"machine"`
	Hostname   string                   `json:"hostname,omitempty"`
	Disks      map[string][]StampedDisk `json:"disks,omitempty"` // by role
	Generation int                      `json:"generation"`
	// Unreadable says why a stamp, or the filesystem that may hold one, could not
	// be read. The other fields are then empty: the disk is somebody's, but whose is unknown.
	Unreadable string `json:"unreadable,omitempty"`
}

// MachineIDs are the ids by which a stamp knows its machine.
type MachineIDs struct {
	Serial      string   `json:"serial,omitempty"`
	BoardSerial string   `json:"board_serial,omitempty"`
	UUID        string   `json:"uuid,omitempty"`
	MACs        []string `json:"macs,omitempty"`
}

// A StampedDisk is a disk as a stamp remembers it.
type StampedDisk struct {
	Path   string `json:"path,omitempty"`
	Serial string `json:"serial,omitempty"`
	WWN    string `json:"wwn,omitempty"`
	Size   uint64 `json:"size,omitempty"`
}

// parseStamp never fails: a stamp that makes no sense still says that the disk is somebody's.
func parseStamp(data []byte) *Stamp {
	var s Stamp
	err := json.Unmarshal(data, &s)
	s.clean()
	switch {
	case s.Version > Version:
		return unreadable("%s has version %d, from a newer piezo", StampFile, s.Version)
	case err != nil:
		return unreadable("%s is corrupt: %v", StampFile, err)
	case s.Version != Version || s.Fleet == "" || s.Unreadable != "":
		return unreadable("%s is corrupt: it lacks its version or its fleet", StampFile)
	}
	return &s
}

func unreadable(format string, args ...any) *Stamp {
	return &Stamp{Version: Version, Unreadable: fmt.Sprintf(format, args...)}
}

func (s *Stamp) clean() {
	apply(text, &s.Fleet, &s.Source, &s.Hostname, &s.Unreadable)
	apply(id, &s.Machine.Serial, &s.Machine.BoardSerial, &s.Machine.UUID)
	if s.Fleet != "" {
		s.Generation = max(s.Generation, 1) // below that, every fleet would reinstall it
	}
	s.Machine.UUID = lower(s.Machine.UUID)
	for i, mac := range s.Machine.MACs {
		s.Machine.MACs[i], _ = canonicalMAC(mac)
	}
	s.Machine.MACs = slices.DeleteFunc(s.Machine.MACs, func(mac string) bool { return mac == "" })
	for _, disks := range s.Disks {
		for i := range disks {
			apply(text, &disks[i].Path, &disks[i].Serial, &disks[i].WWN)
		}
	}
}
