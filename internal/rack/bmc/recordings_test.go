package bmc

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
)

const (
	isoURL   = "http://192.0.2.1/live.iso"
	bootOnce = ` {"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideEnabled":"Once"}}`
	insert   = `/Actions/VirtualMedia.InsertMedia {"Image":"` + isoURL + `"}`
	restart  = `/Actions/ComputerSystem.Reset {"ResetType":"ForceRestart"}`
)

var recordings = []struct {
	name, serial, uuid string
	memoryGiB          uint64
	disks, oneDisk     string
	ports              int
	onePort, cpu       string
	writes             []string
}{
	{"dell-r750", "F54P1G3", "4c4c4544-0035-3410-8050-c6c04f314733", 512, "3 of 1920383410176 nvme", "61X0A002TCD8", 5, "b8:3f:d2:90:97:c4", "x86_64 2 36",
		[]string{"POST Systems/System.Embedded.1/VirtualMedia/1" + insert, "PATCH Systems/System.Embedded.1" + bootOnce, "POST Systems/System.Embedded.1" + restart}},
	{"hpe-dl385", "MXQ302099S", "34383350-3131-584d-5133-303230393953", 1024, "1 of 480070426624 , 16 of 6401252745216 nvme", "S6C1NA0TA04222", 7, "50:7c:6f:11:f2:a6", "x86_64 2 128",
		[]string{"POST Managers/1/VirtualMedia/2" + insert, "PATCH Systems/1" + bootOnce, "POST Systems/1" + restart}},
	{"lenovo-sr670", "J105958B", "6173ecec-6ef5-11ee-834a-0a8fc3a58a71", 1024, "2 of 7680000000000 nvme, 2 of 960000000000 nvme", "233442ABA28A", 4, "00:62:0b:4c:28:51", "x86_64 2 64",
		[]string{`PATCH Systems/1/VirtualMedia/EXT1 {"Image":"` + isoURL + `","Inserted":true}`, "PATCH Systems/1" + bootOnce, "POST Systems/1" + restart}},
	{"supermicro-821ge", "S889914X3710910", "00000000-0000-0000-0000-7cc25550a8ff", 2048, "8 of 7681501126656 nvme", "S6CKNN0W502373", 11, "7c:c2:55:79:3f:8f", "x86_64 2 64",
		[]string{"POST Managers/1/VirtualMedia/VirtualMedia1" + insert, "PATCH Systems/1" + strings.Replace(bootOnce, "Cd", "UsbCd", 1), "POST Systems/1" + restart}},
}

func diskKinds(facts *inspect.Facts) string {
	count := map[string]int{}
	for _, disk := range facts.Disks {
		count[fmt.Sprint(disk.Size, " ", disk.Transport)]++
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(count)) {
		kinds = append(kinds, fmt.Sprint(count[kind], " of ", kind))
	}
	return strings.Join(kinds, ", ")
}

func TestRecordingsGiveFacts(t *testing.T) {
	for _, r := range recordings {
		t.Run(r.name, func(t *testing.T) {
			e := emulate(t, recording(t, r.name))
			s := newSite(t, r.serial, e)
			must(t, s.RecordFacts(t.Context(), nil, nil))
			f, err := inspect.ReadFile(s.dir + "/facts/n1.json")
			must(t, err)
			equal(t, fmt.Sprint(f.Source, f.System.Serial, f.System.UUID, f.Firmware.Mode), "bmc"+r.serial+r.uuid+"uefi")
			equal(t, f.Memory, r.memoryGiB<<30)
			equal(t, diskKinds(f), r.disks)
			equal(t, slices.ContainsFunc(f.Disks, func(d inspect.Disk) bool { return d.Serial == r.oneDisk }), true)
			equal(t, len(f.MACs()), r.ports)
			equal(t, slices.Contains(f.MACs(), r.onePort), true)
			equal(t, fmt.Sprintf("%s %d %d", f.CPU.Arch, f.CPU.Sockets, f.CPU.Cores), r.cpu)
			equal(t, strings.Contains(s.output(), "warning"), false)
			equal(t, e.written(), "")
		})
	}
}

func TestRecordingsTakeABoot(t *testing.T) {
	for _, r := range recordings {
		t.Run(r.name, func(t *testing.T) {
			e := emulate(t, recording(t, r.name))
			s := newSite(t, r.serial, e)
			options := BootOptions{Names: []string{"n1"}, ISOURL: isoURL}
			wantExit(t, s.Boot(t.Context(), options), 4, "add --restart")
			equal(t, e.written(), "")

			options.Restart = true
			must(t, s.Boot(t.Context(), options))
			equal(t, e.written(), strings.Join(r.writes, "\n"))
			wantText(t, s.output(), "RESET", "may erase any CoreOS install")

			must(t, s.Eject(t.Context(), options.Names))
			must(t, s.Eject(t.Context(), options.Names))
			wantText(t, s.output(), "n1: ejected", "n1: had no medium")
		})
	}
}

func TestOlderDellBootsFromItsVirtualCD(t *testing.T) {
	e := emulate(t, recording(t, "dell-r750"))
	e.set("Managers/iDRAC.Embedded.1", "FirmwareVersion", "4.40.00.00")
	e.set("Managers/iDRAC.Embedded.1", "Actions", object{"Oem": object{"#OemManager.ImportSystemConfiguration": object{"target": "/redfish/v1/Managers/iDRAC.Embedded.1/Actions/Oem/Import"}}})
	must(t, newSite(t, "F54P1G3", e).Boot(t.Context(), BootOptions{Names: []string{"n1"}, ISOURL: isoURL, Restart: true}))
	wantText(t, e.written(), "VCD-DVD")
	equal(t, strings.Contains(e.written(), "PATCH"), false)
}
