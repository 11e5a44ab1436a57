package guest

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"example.com/piezo/tests/lab"
)

// pattern stands for an owner's data.
const pattern = "ten years of photos\n"

// newRetireGuest has a SATA disk for the system and an NVMe disk for data, both full of the pattern.
func newRetireGuest(t *testing.T) (g installGuest, bystanderUnchanged func()) {
	g = newInstallGuest(t, "OS", "DATA", "BYSTANDER")
	g.Facts.Disks[0].Size, g.Facts.Disks[1].Size, g.Facts.Disks[1].Transport = 80<<20, 32<<20, "nvme"
	for _, disk := range []string{"OS", "DATA"} {
		g.onHost(disk, `yes '`+strings.TrimSpace(pattern)+`' | head -c $(stat -c %s "$1") | dd of="$1" conv=notrunc status=none`)
	}
	g.onHost("DATA", `printf 'label: gpt\n,16M\n' | sfdisk -q "$1"; mkfs.ext4 -qF -E nodiscard,offset=$((1 << 20)) "$1" 16M`)
	g.fleet("node", "os: {match: {serial: OS}}, data: {match: {serial: DATA}}", smallImage, "")
	g.Write("node/machines.csv", "serial,state\n7XK2P93,active\n")
	g.Write("retired.yaml", "name: retired\nmatch: {vars.state: active}\nretire: {method: full}\n")
	return g, g.withData("BYSTANDER")
}

func (g installGuest) contents(disk string) []byte {
	g.t.Helper()
	data, err := os.ReadFile(g.Disk(disk))
	if err != nil {
		g.t.Fatal(err)
	}
	return data
}

func TestAMachinesLife(t *testing.T) {
	t.Parallel()
	g, bystanderUnchanged := newRetireGuest(t)
	released := "true" // make test leaves out the released binary, which takes a minute to build
	if os.Getenv("PIEZO_FULL") != "" && exec.Command("git", "cat-file", "-e", "20dddaa").Run() == nil {
		build := exec.Command("bash", "-euc", `git -C ../.. archive 20dddaa | tar -xC "$1"; CGO_ENABLED=0 go -C "$1" build -ldflags='-s -w' -o "$2/released" ./cmd/piezo`, "-", t.TempDir(), g.Share)
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		released = "./released"
	}
	g.Run(`
		printf '#!/bin/sh\necho "$@" >> /mnt/systemctl\n' > /usr/bin/systemctl; chmod +x /usr/bin/systemctl
		echo a-token-for-this-test-only > /tmp/token
		piezo watch --dir /tmp/watch --token-file /tmp/token > /tmp/watch.log 2>&1 &
		until grep -qs '^page' /tmp/watch.log; do sleep 0.2; done
		boot() { try "$1" "${@:2}" --fleet node --watch http://127.0.0.1:8080 --watch-token /tmp/token; }
		state() { try "$1" piezo status --fleet node --reports /tmp/watch -o csv; }

		mkdir node/facts; piezo inspect -o json > node/facts/node.json
		state pending
		boot install piezo install --after stay
		state current
		try old-keep ` + released + ` plan --fleet node
		echo 'storage: {files: [{path: /etc/motd}]}' >> node/t.bu
		state drifted
		sed -i 's/^install: {/&generation: 2, /' node/rules/all.yaml
		state reinstall
		boot install-again piezo install --after stay
		state current-again
		cp retired.yaml node/rules
		state retire
		boot old-retire ` + released + ` install --after stay
		state old-media
		boot erase piezo install
		state retired
		boot erase-again piezo install
		cat /tmp/watch/state/????????????????.json > record`)

	for _, state := range []string{"pending", "current", "drifted", "reinstall", "current-again", "retire", "retired"} {
		g.wantResult(state, 0, "node,"+strings.TrimSuffix(state, "-again")+",")
	}
	if released != "true" {
		g.wantResult("old-keep", 0, "KEEP node")
		g.wantResult("old-media", 0, "node,refused,", "NOT erased")
	}
	g.wantResult("erase", 0, "RETIRE node", "(serial OS), method full: erased", "(serial DATA), method full: erased")
	g.wantResult("erase-again", 0, "no disk to erase")
	wantTexts(t, "watch's record", g.Read("record"), `"retired"`, `"serial": "DATA"`, `"result": "erased"`)
	if got := g.Read("systemctl"); got != strings.Repeat("--no-block poweroff\n", 2) {
		t.Errorf("systemctl was told %q", got)
	}
	for _, disk := range []string{"OS", "DATA"} {
		if len(bytes.Trim(g.contents(disk), "\x00")) > 0 {
			t.Errorf("%s is not all zeros", disk)
		}
	}
	bystanderUnchanged()
}

// Each boot finishes the retirement that the last cut interrupted, and begins the next.
func TestPowerCutsWhileRetiring(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	g, bystanderUnchanged := newRetireGuest(t)
	var s *lab.Session
	do := func(command string) { s.Send(command + "\n"); s.Expect(cutPrompt) }
	powerOn := func() {
		boot := g.Job(installJob + `while echo ` + cutPrompt + `; read -r line < /dev/console; do eval "$line"; done`)
		for _, drive := range []string{"disk0-0", "disk1"} { // slow writes give the test time to cut between two of them
			boot.Extra = append(boot.Extra, "-set", "drive."+drive+"-drive.throttling.iops-write=50")
		}
		s = g.Start(boot)
		s.Expect(cutPrompt)
	}
	powerOn()
	do("apply node; cp retired.yaml node/rules; sync")
	g.wantResult("node", 0)
	installed := map[string][]byte{"OS": g.contents("OS"), "DATA": g.contents("DATA")}

	for _, step := range []struct {
		name, disk string
		at         int
	}{
		{"the boot code", "OS", 0},
		{"the middle of the data", "DATA", 20 << 20},
		{"the end of the system disk", "OS", 80<<20 - 512},
		{"the table of the data disk", "DATA", gptSector},
		{"the table of the system disk", "OS", gptSector},
		{"the way to the stamp", "OS", bootSector},
	} {
		for disk, data := range installed {
			if err := os.WriteFile(g.Disk(disk), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		do("for d in $(disk OS) $(disk DATA); do blockdev --flushbufs $d; flock $d blockdev --rereadpt $d; done; udevadm trigger --settle -s block")
		s.Send("piezo install --after stay --fleet node\n")
		waitForChange(t, g.Disk(step.disk), step.at, installed[step.disk][step.at:step.at+512])
		s.Kill()

		powerOn()
		do("apply finish node; try facts piezo inspect -o json")
		g.wantResult("finish", 0, "RETIRE")
		t.Logf("a cut at %s left %d disks to erase", step.name, strings.Count(g.Result("finish").Stderr, ": erased"))
		if n := strings.Count(g.Result("facts").Stdout, `"content": "empty"`); n != 2 {
			t.Errorf("after a cut at %s, %d disks are empty", step.name, n)
		}
		for disk := range installed {
			if data := g.contents(disk); bytes.Contains(data, []byte(pattern)) || bytes.Contains(data, []byte("/etc/hostname")) {
				t.Errorf("after a cut at %s, %s still has data or the config", step.name, disk)
			}
		}
		bystanderUnchanged()
	}
}

func waitForChange(t *testing.T, file string, at int, before []byte) {
	t.Helper()
	disk, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = disk.Close() }()
	now := bytes.Clone(before)
	for deadline := time.Now().Add(5 * time.Minute); bytes.Equal(now, before); time.Sleep(ms) {
		if _, err := disk.ReadAt(now, int64(at)); err != nil || time.Now().After(deadline) {
			t.Fatalf("byte %d of %s has not changed: %v", at, file, err)
		}
	}
}
