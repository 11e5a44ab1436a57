package inspect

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
