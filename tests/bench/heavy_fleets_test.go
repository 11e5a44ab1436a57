package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkHeavyFleetsBesideButane compares CPU time on fleets whose machines have large configs.
func BenchmarkHeavyFleetsBesideButane(b *testing.B) {
	piezo, butane := build(b, piezoPackage), build(b, butanePackage)
	var sixtyDisks strings.Builder
	for n := range 60 {
		fmt.Fprintf(&sixtyDisks, "    - {device: /dev/disk/by-id/D0000000K%d, path: /var/data%d, format: xfs, wipe_filesystem: true, with_mount_unit: true}\n", n+1, n)
	}
	for _, fleet := range []struct {
		name    string
		make    func(testing.TB) string
		storage string // what the fleet's second template adds for one machine
		target  float64
	}{
		{"local-files", fleetWithLocalFiles, "  trees: [{local: tree, path: /etc/tree}]\nkernel_arguments: {should_exist: [id=SN0000000X]}\n", 20},
		{"sixty-disks", fleetWithSixtyDisks, "  filesystems:\n" + sixtyDisks.String(), 10},
	} {
		b.Run(fleet.name, func(b *testing.B) {
			dir := fleet.make(b)
			machines, err := os.ReadDir(filepath.Join(dir, "facts"))
			must(b, err)
			check := leastCPU(b, dir, fmt.Sprintf("(%d install,", len(machines)), piezo, "check") / time.Duration(len(machines))
			write(b, dir, "machine.bu", text(header+accounts+files+strings.NewReplacer("{{", "", "}}", "").Replace(baseFiles)+fleet.storage))
			peer := leastCPU(b, dir, `"ignition"`, butane, "--strict", "--files-dir", "templates", "machine.bu")

			speedup := float64(peer) / float64(check)
			b.ReportMetric(float64(check), "ns/op")
			b.ReportMetric(float64(peer), "butane-ns")
			if b.ReportMetric(speedup, "x-faster"); speedup < fleet.target {
				b.Errorf("%.1f times as fast as butane (%v against %v for each machine), want at least %.0f", speedup, check, peer, fleet.target)
			}
		})
	}
}
