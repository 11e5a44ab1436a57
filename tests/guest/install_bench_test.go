package guest

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"example.com/piezo/tests/lab"
)

// BenchmarkInstall takes the mean of nine installs by piezo and by the bare
// installer, in turns, in one guest. The bare one's time varies by half, so the
// best of a few is luck. Run it with -benchtime 1x.
func BenchmarkInstall(b *testing.B) {
	const rounds = 9
	g := newInstallGuest(b, "OS")
	g.Facts.Disks[0].Transport, g.Facts.Disks[0].Size = "virtio", 2<<30
	g.Limit, g.CPUs = time.Hour, 2
	lab.File(b, "os.raw")
	g.fleet("fleet", "", "image: {file: /lab/os.raw, insecure: true}, kargs: [a=b]", "")
	g.Run(installJob + `
		dev=$(disk OS)
		piezo render --fleet fleet > /tmp/config.ign
		cat /lab/os.raw > /dev/null
		timed() {
			udevadm lock -d $dev sh -ec "dd if=/dev/zero of=$dev bs=1M count=1 conv=fsync status=none; blockdev --rereadpt $dev"
			udevadm trigger $dev && udevadm settle
			local start=$EPOCHREALTIME
			try "$@"
			awk "BEGIN { print $EPOCHREALTIME - $start }" > "$1.seconds"
		}
		# The agent's peak, without its children's, as it begins its last step.
		mkdir /tmp/bin
		printf '#!/bin/sh\ngrep VmHWM /proc/$PPID/status > /mnt/peak\nexec /usr/bin/udevadm "$@"\n' > /tmp/bin/udevadm && chmod +x /tmp/bin/*
		for round in $(seq ` + strconv.Itoa(rounds) + `); do
			timed bare$round coreos-installer install --image-file /lab/os.raw --insecure --ignition-file /tmp/config.ign --append-karg a=b $dev
			timed piezo$round piezo install --after stay --fleet fleet
		done
		PATH=/tmp/bin:$PATH timed memory piezo install --after stay --fleet fleet
	`)
	number := func(text, pattern string) float64 {
		m := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if m == nil {
			b.Fatalf("no %s in %s", pattern, text)
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		return n
	}
	var bare, piezo, checking float64
	for round := 1; round <= rounds; round++ {
		seconds := func(name string) float64 {
			g.wantResult(fmt.Sprint(name, round), 0)
			return number(g.Read(fmt.Sprint(name, round, ".seconds")), `([\d.]+)`)
		}
		checked := number(g.Result(fmt.Sprint("piezo", round)).Stderr, `checking the image took ([\d.]+)`)
		b.Logf("bare %.1f s, piezo %.1f s, of which checking %.1f s", seconds("bare"), seconds("piezo"), checked)
		bare, piezo, checking = bare+seconds("bare")/rounds, piezo+(seconds("piezo")-checked)/rounds, checking+checked/rounds
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare, "bare-s")
	b.ReportMetric(piezo/bare, "x-bare")
	b.ReportMetric(checking, "check-s")
	peak := number(g.Read("peak"), `(\d+) kB`) * 1024 / 1e6
	b.ReportMetric(peak, "peak-MB")
	if piezo > 1.1*bare || peak >= 50 {
		b.Errorf("%.2f times the bare installer and %.0f MB, want at most 1.1 times and under 50 MB", piezo/bare, peak)
	}
}
