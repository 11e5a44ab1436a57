package redfish

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stmcginnis/gofish"

	"example.com/piezo/inspect"
)

// These BMCs have one resource in each line: its path, a space, and the response.
var bmcSeeds = strings.Split(strings.ReplaceAll(`/system {"Manufacturer": "Dell Inc.", "Model": "R750", "SKU": "7XK2P93", "SerialNumber": "CN1", "UUID": "4c4c4544-0058-4b10-8032-b7c04f503933", "MemorySummary": {"TotalSystemMemoryGiB": 256}, "TrustedModules": [{"Status": {"State": "Enabled"}}], "Processors": {$: "/cpus"}, "EthernetInterfaces": {$: "/nics"}, "Storage": {$: "/storage"}, "SecureBoot": {$: "/secure"}}
/cpus {"Members": [{$: "/cpu"}]}
/cpu {"InstructionSet": "x86-64", "Manufacturer": "Intel", "TotalCores": 16, "TotalThreads": 32}
/secure {"SecureBootEnable": true}
/nics {"Members": [{$: "/nic"}], "Members@odata.nextLink": "/nics?page=2"}
/nics?page=2 {"Members": [{$: "/nic"}]}
/nic {"MACAddress": "B0-7B-25-D4-00-0A", "LinkStatus": "LinkUp", "SpeedMbps": 25000}
/storage {"Members": [{$: "/raid"}]}
/raid {"Drives": [{$: "/a"}, {$: "/b"}, {$: "/c"}], "Volumes": {$: "/volumes"}}
/volumes {"Members": [{$: "/mirror"}]}
/mirror {"RAIDType": "RAID1", "CapacityBytes": 480000000000, "Links": {"Drives": [{$: "/a"}, {$: "/b"}]}}
/a {"SerialNumber": "A", "CapacityBytes": 480000000000, "MediaType": "SSD"}
/b {"SerialNumber": "B", "CapacityBytes": 480000000000, "MediaType": "SSD"}
/c {"SerialNumber": "C", "CapacityBytes": 4000000000000, "Protocol": "SAS", "Identifiers": [{"DurableName": "5000C500A1B2C3D4", "DurableNameFormat": "NAA"}]}

/system {"SerialNumber": "Not Specified", "SimpleStorage": {$: "/simple"}, "Links": {"Chassis": [{$: "/chassis"}]}}
/simple {"Members": [{$: "/controller"}]}
/controller {"Devices": [{"CapacityBytes": 1000000000000}, {"Status": {"State": "Absent"}}]}
/chassis {"NetworkAdapters": {$: "/adapters"}}
/adapters {"Members": [{$: "/adapter"}]}
/adapter {"NetworkDeviceFunctions": {$: "/functions"}}
/functions {"Members": [{$: "/function"}]}
/function {"NetDevFuncType": "Ethernet", "Ethernet": {"MACAddress": "00:00:00:00:00:00", "PermanentMACAddress": "b07b25d4000b"}}

/system {"Model": 7, "SerialNumber": "\u001b[2J", "UUID": null, "MemorySummary": {"TotalSystemMemoryGiB": -1e300}, "Storage": {$: "/missing"}, "Processors": {$: "https://bmc.invalid/cpus"}}
/cpus {"Members": [{$: "/system"}, {$: ""}, {$: "%zz"}]}

/system {"Storage": {$: "/loop"}}
/loop {"Members@odata.nextLink": "/loop"}

/system <html>`, "$", `"@odata.id"`), "\n\n")

// A cannedBMC answers without a network.
type cannedBMC struct {
	resources string
	requests  atomic.Int64
}

func (b *cannedBMC) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	_, rest, found := strings.Cut("\n/redfish/v1/ {}\n"+b.resources, "\n"+r.URL.RequestURI()+" ")
	// Lists that link to each other multiply the requests, which would slow the fuzzer down.
	if !found || b.requests.Add(1) > 2*maxMembers {
		w.WriteHeader(http.StatusNotFound)
	}
	body, _, _ := strings.Cut(rest, "\n")
	_, _ = w.WriteString(body)
	return w.Result(), nil
}

func factsFrom(t *testing.T, resources string) (*inspect.Facts, error) {
	client, err := gofish.Connect(gofish.ClientConfig{Endpoint: "https://bmc.invalid", HTTPClient: &http.Client{Transport: &cannedBMC{resources: resources}}})
	if err != nil {
		t.Fatal(err)
	}
	s := &Session{client: client}
	s.system.path = "/system"
	if err := s.refresh(); err != nil {
		return nil, err
	}
	facts, _, err := s.Facts()
	return facts, err
}

// Otherwise the fuzzer would start from seeds that reach little of the code.
func TestSeedsGiveFacts(t *testing.T) {
	for i, disks := range []int{2, 1} {
		if facts, err := factsFrom(t, bmcSeeds[i]); err != nil || len(facts.Disks) != disks || len(facts.NICs) != 1 {
			t.Errorf("seed %d gives %+v, %v", i, facts, err)
		}
	}
}

func FuzzRedfishFacts(f *testing.F) {
	for _, seed := range bmcSeeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, resources string) {
		facts, err := factsFrom(t, resources)
		if err != nil {
			return
		}
		if facts.Source != inspect.SourceBMC || slices.ContainsFunc(facts.Disks, func(d inspect.Disk) bool { return d.Size == 0 || d.Stamp != nil }) {
			t.Errorf("these facts claim more than a BMC knows: %+v", facts)
		}
		saved, err := json.Marshal(facts)
		if err == nil {
			_, err = inspect.Parse("saved", saved)
		}
		if err != nil {
			t.Errorf("the facts cannot be saved and read again: %v\n%s", err, saved)
		}
	})
}
