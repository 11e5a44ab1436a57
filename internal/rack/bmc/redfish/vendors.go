package redfish

import (
	"fmt"
	"slices"
	"strings"
)

// This file has everything that depends on who made the BMC.

// notReadyYet are the message ids with which Dell and HPE refuse a change that they accept a little later.
var notReadyYet = []string{"SYS518", "InvalidOperationForSystemState", "UnableToModifyDuringSystemPOST"}

// noFreeSession are the message ids of a login that fails although its password may be right: the standard's two, and Dell's.
var noFreeSession = []string{"SessionLimitExceeded", "CreateLimitReachedForResource", "RAC0218"}

func (s system) madeBy(vendor string) bool {
	return strings.HasPrefix(strings.ToLower(s.Manufacturer), vendor)
}

// serialAndSKU returns them as DMI does. Dell's serial is the service tag, which it reports as the SKU.
func (s system) serialAndSKU() (serial, sku string) {
	if s.madeBy("dell") && s.SKU != "" {
		return s.SKU, ""
	}
	return s.SerialNumber, s.SKU
}

// UUIDMayDiffer reports whether a UUID is one that Supermicro's BMCs make from
// their own MAC. The machine's DMI may have another.
func UUIDMayDiffer(uuid string) bool { return strings.HasPrefix(uuid, "00000000-0000-0000-0000-") }

// leadsToBMC reports whether a port is the host's link to its BMC. Lenovo and Supermicro call it ToManager.
func (e ethernetInterface) leadsToBMC() bool {
	return e.Links.HostInterface.Path != "" || e.ID == "ToManager"
}

// acceptsURL is false for the slots that Lenovo keeps for its remote console and for uploads.
func (m virtualMedia) acceptsURL(s system) bool {
	return !s.madeBy("lenovo") || !strings.HasPrefix(m.ID, "Remote") && !strings.HasPrefix(m.ID, "RDOC")
}

// cdTarget is the boot target for virtual media. On most Supermicro servers, Cd is a physical drive.
func (s system) cdTarget() string {
	cdIsPhysical := s.madeBy("supermicro") && !strings.Contains(s.Model, "ARS-111GL-NHR")
	if slices.Contains(s.Boot.Targets, "UsbCd") && (cdIsPhysical || !slices.Contains(s.Boot.Targets, "Cd")) {
		return "UsbCd"
	}
	return "Cd"
}

const dellBootOnce = `<SystemConfiguration><Component FQDD="iDRAC.Embedded.1">` +
	`<Attribute Name="ServerBoot.1#BootOnce">Enabled</Attribute>` +
	`<Attribute Name="ServerBoot.1#FirstBootDevice">%s</Attribute>` +
	`</Component></SystemConfiguration>`

// bootFromCDOnDell serves the iDRACs on which Cd can mean the physical drive: all
// but firmware 6 and 7. It reports whether this is one.
func (s *Session) bootFromCDOnDell() (done bool, err error) {
	if !s.system.madeBy("dell") || len(s.system.Links.ManagedBy) == 0 {
		return false, nil
	}
	m, err := get[manager](s, s.system.Links.ManagedBy[0])
	if major, _, _ := strings.Cut(m.FirmwareVersion, "."); err != nil || major == "6" || major == "7" {
		return false, err
	}
	for name, action := range m.Actions.Oem {
		if strings.HasSuffix(name, ".ImportSystemConfiguration") {
			bootFrom := func(device string) error {
				return s.post(action.Target, map[string]any{"ShareParameters": map[string]string{"Target": "IDRAC"}, "ImportBuffer": fmt.Sprintf(dellBootOnce, device)})
			}
			err := bootFrom("VCD-DVD")
			s.undoBootUnlessRefused(err, func() error { return bootFrom("Normal") })
			return true, err
		}
	}
	return false, nil
}
