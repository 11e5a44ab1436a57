package redfish

import (
	"cmp"
	"net/url"
	"strings"
)

// These are the parts of Redfish's resources that piezo reads, under Redfish's names.

type link struct {
	Path string `json:"@odata.id"`
}

// path drops the host from a link that has one, so that requests stay on this BMC.
func (l link) path() string {
	u, err := url.Parse(l.Path)
	if err != nil {
		return "/" + strings.TrimLeft(l.Path, "/")
	}
	return "/" + strings.TrimLeft(u.RequestURI(), "/")
}

// key is equal for two links to one resource.
func (l link) key() string { return strings.ToLower(strings.TrimRight(l.path(), "/")) }

type resource struct {
	ID     string `json:"Id"`
	ETag   string `json:"@odata.etag"`
	Status struct{ State string }
	path   string
}

func (r *resource) setOrigin(path, etag string) { r.path, r.ETag = path, cmp.Or(etag, r.ETag) }
func (r resource) key() string                  { return link{r.path}.key() }
func (r resource) absent() bool                 { return r.Status.State == "Absent" }

type action struct {
	Target string `json:"target"`
}

type system struct {
	resource
	Manufacturer, Model, SKU, SerialNumber, UUID, AssetTag, SystemType, PowerState string

	MemorySummary  struct{ TotalSystemMemoryGiB float64 }
	TrustedModules []resource
	Boot           struct {
		bootOverride
		Targets []string `json:"BootSourceOverrideTarget@Redfish.AllowableValues"`
	}
	Settings struct{ SettingsObject link } `json:"@Redfish.Settings"`
	Actions  struct {
		Reset struct {
			action
			Types []string `json:"ResetType@Redfish.AllowableValues"`
		} `json:"#ComputerSystem.Reset"`
	}

	Processors, EthernetInterfaces, Storage, SimpleStorage, SecureBoot, VirtualMedia link

	Links struct{ Chassis, ManagedBy []link }
}

type bootOverride struct {
	Target  string `json:"BootSourceOverrideTarget,omitempty"`
	Enabled string `json:"BootSourceOverrideEnabled,omitempty"`
	Mode    string `json:"BootSourceOverrideMode,omitempty"`
}

type manager struct {
	resource
	FirmwareVersion string
	VirtualMedia    link
	Actions         struct{ Oem map[string]action }
}

type virtualMedia struct {
	resource
	MediaTypes []string
	Image      string
	Inserted   *bool
	Actions    struct {
		Insert action `json:"#VirtualMedia.InsertMedia"`
		Eject  action `json:"#VirtualMedia.EjectMedia"`
	}
}

type processor struct {
	resource
	ProcessorType, InstructionSet, Manufacturer, Model string
	TotalCores, TotalThreads                           int
}

type ethernetInterface struct {
	resource
	MACAddress, PermanentMACAddress, LinkStatus, EthernetInterfaceType string

	SpeedMbps int
	Links     struct{ HostInterface link }
}

type networkFunction struct {
	NetDevFuncType string
	Ethernet       struct{ MACAddress, PermanentMACAddress string }
}

type storage struct {
	Drives             []link
	Volumes            link
	StorageControllers []struct{ SupportedDeviceProtocols []string }
}

// A blockDevice has what drives and volumes share.
type blockDevice struct {
	resource
	CapacityBytes  uint64
	BlockSizeBytes int
	Identifiers    []struct{ DurableName, DurableNameFormat string }
}

type drive struct {
	blockDevice
	Model, SerialNumber, Protocol, MediaType, HotspareType string

	Links struct{ Volumes []link }
}

type volume struct {
	blockDevice
	RAIDType, VolumeType string
	Links                struct{ Drives, DedicatedSpareDrives []link }
}

type simpleStorage struct{ Devices []drive }

type task struct {
	TaskState, TaskStatus string
	Messages              []struct{ Message string }
}

func (t task) lastMessage() string {
	if len(t.Messages) == 0 {
		return t.TaskState
	}
	return t.Messages[len(t.Messages)-1].Message
}
