package explain

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func TestManyDisksAndRulesAreSummarized(t *testing.T) {
	text := `
- {name: shelf, hostname: shelf, disks: {os: {match: {transport: nvme}}, data: {match: {size: 8TB}, count: ">= 1"}}}
- {name: odd-one, match: {firmware.mode: bios}}
`
	for i := range 1000 {
		text += fmt.Sprintf("- {name: host-%d, match: {system.serial: S%[1]dX}}\n", i)
	}
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{"fleet.yaml": {Data: []byte("version: 1\nname: test\n")}, "rules/all.yaml": {Data: []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	facts := &inspect.Facts{Version: 1, System: inspect.System{Product: "Größe", Serial: "Q7"}, Firmware: inspect.Firmware{Mode: "uefi"}}
	disk := func(name, transport string, size uint64) {
		facts.Disks = append(facts.Disks, inspect.Disk{
			Name: name, Path: "/dev/disk/by-id/" + name, Serial: name, Transport: transport, Size: size, Content: inspect.Empty,
		})
	}
	disk("nvme0n1", "nvme", 480e9)
	disk("sdz", "sas", 4e12)
	for i := range 60 {
		disk(fmt.Sprintf("sd%c%c", 'a'+i/26, 'a'+i%26), "sas", 8e12)
	}
	r, err := render.New(render.Options{})
	if err != nil {
		t.Fatal(err)
	}
	plan := install.NewPlan(rules.Load(rules.Checkout{Dir: dir}, nil), r, facts)

	short := Text(plan, false)
	lines := strings.Split(short, "\n")
	if len(lines) > 40 || !consoleText.MatchString(short) || !strings.HasPrefix(lines[len(lines)-4], "INSTALL  shelf") {
		t.Errorf("want at most 40 console lines that end in the verdict, got\n%s", short)
	}
	for _, want := range []string{"1000 rules", "do not match on system.serial", "odd-one", "60 alike", "sdch", "sdz "} {
		if !strings.Contains(short, want) {
			t.Errorf("no %q in\n%s", want, short)
		}
	}
	if n := strings.Count(Text(plan, true), "\n  host-"); n != 1000 {
		t.Errorf("the long form has %d of 1000 rules", n)
	}
}

func TestSavedPartitionsAreNotSaidToBeErased(t *testing.T) {
	data := inspect.Partition{Label: "data", Volume: inspect.Volume{FSType: "xfs"}}
	for want, partitions := range map[string][]inspect.Partition{
		", which is empty except for the saved partitions":           {data},
		", ERASING the CoreOS on it except for the saved partitions": {{Number: 3, Label: "boot"}, {Number: 4, Label: "root"}, data},
		", ERASING the data on it except for the saved partitions":   {{Label: "other"}, data},
		", ERASING the data on it":                                   {{Label: "other"}},
	} {
		disk := inspect.Disk{Content: inspect.Data, Table: "gpt", Partitions: partitions}
		if got := eraseNotice(disk, rules.Settings{SavePartitions: []string{"data"}}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
