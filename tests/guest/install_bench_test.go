package guest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/piezo/tests/lab"
)

// BenchmarkInstall measures piezo's own steps in one guest: from its start to the installer's,
// and from the installer's end to the reboot. It reports medians. Run it with -benchtime 1x.
func BenchmarkInstall(b *testing.B) {
	const rounds = 7
	g := newInstallGuest(b, "OS")
	g.Facts.Disks[0].Transport, g.Facts.Disks[0].Size = "virtio", 2<<30
	g.Limit = time.Hour
	lab.File(b, "os.raw")
	g.fleet("fleet", "", "image: {file: /lab/os.raw, insecure: true}, kargs: [a=b]", "")
	// These stand before the real programs on the PATH, and note the time.
	g.Write("bin/coreos-installer", `#!/bin/bash
		[ "$1" = install ] || exec /usr/bin/coreos-installer "$@"
		echo $EPOCHREALTIME >> /tmp/times; /usr/bin/coreos-installer "$@" && echo $EPOCHREALTIME >> /tmp/times`)
	g.Write("bin/systemctl", `#!/bin/bash
		echo $EPOCHREALTIME >> /tmp/times; awk '/VmHWM/ { print $2 }' /proc/$PPID/status >> /tmp/times`)
	g.Run(installJob + `
		dev=$(disk OS)
		cp -r bin fleet /tmp; cp "$(command -v piezo)" /tmp/bin; chmod +x /tmp/bin/*; PATH=/tmp/bin:$PATH
		cat /lab/os.raw > /dev/null
		for round in $(seq ` + strconv.Itoa(rounds) + `); do
			udevadm lock -d $dev sh -ec "dd if=/dev/zero of=$dev bs=1M count=1 conv=fsync status=none; blockdev --rereadpt $dev"
			udevadm trigger $dev && udevadm settle
			echo $EPOCHREALTIME > /tmp/times
			piezo install --fleet /tmp/fleet > /tmp/log 2>&1 || { cat /tmp/log; false; }
			xargs < /tmp/times >> times
		done`)
	var before, installer, after, peak []float64
	for line := range strings.Lines(g.Read("times")) {
		var start, installerStart, installerEnd, reboot, peakKiB float64
		if _, err := fmt.Sscan(line, &start, &installerStart, &installerEnd, &reboot, &peakKiB); err != nil {
			b.Fatalf("%q: %v", line, err)
		}
		before, installer, after = append(before, installerStart-start), append(installer, installerEnd-installerStart), append(after, reboot-installerEnd)
		peak = append(peak, peakKiB*1024/1e6)
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[rounds/2] }
	b.Logf("seconds before %.2f, in the installer %.2f, after %.2f", before, installer, after)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(before), "before-s")
	b.ReportMetric(median(installer), "installer-s")
	b.ReportMetric(median(after), "after-s")
	b.ReportMetric((median(before)+median(after))/median(installer), "x-installer")
	if b.ReportMetric(slices.Max(peak), "peak-MB"); slices.Max(peak) >= 50 {
		b.Errorf("the agent takes %.0f MB, want under 50 MB", slices.Max(peak))
	}
}
