package install

import (
	"os"
	"testing"
	"testing/fstest"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func TestStampSaysWhatWasInstalled(t *testing.T) {
	digests := map[string]bool{"": true}
	for image, want := range map[string]string{
		"": "Fedora CoreOS 42.20250803.3.0",
		`install: {image: {url: "https://user:secret@example.com/rhcos.raw.gz?token=secret", insecure: true}}`: "rhcos.raw.gz",
	} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, fstest.MapFS{
			"fleet.yaml":         {Data: []byte("version: 1\nname: test\n")},
			"rules/r.yaml":       {Data: []byte("name: r\n" + image)},
			"usr/lib/os-release": {Data: []byte("ID=fedora\nPRETTY_NAME=\"Fedora CoreOS 42.20250803.3.0\"\n")},
		}); err != nil {
			t.Fatal(err)
		}
		renderer, err := render.New(render.Options{})
		if err != nil {
			t.Fatal(err)
		}
		plan := NewPlan(rules.Load(rules.Checkout{Dir: dir, Commit: "abc123"}, nil), renderer, &inspect.Facts{
			System: inspect.System{Serial: "W1"}, Disks: []inspect.Disk{{Name: "sda", Path: "/dev/disk/by-id/S1", Size: 480e9, Content: inspect.Empty}},
		})
		stamp := plan.newStamp(dir, time.Date(2026, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600)))
		if stamp.Version != 1 || stamp.OS != want || stamp.Commit != "abc123" || stamp.Installed != "2026-01-02T03:04:05Z" || digests[stamp.ConfigDigest] {
			t.Errorf("got %+v, with the problems %v", stamp, plan.Problems)
		}
		digests[stamp.ConfigDigest] = true
	}
}
