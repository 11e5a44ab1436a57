package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func timeCheck(b *testing.B, piezo string, machines, rules int) run {
	r := bestOfThree(b, newFleet(b, machines, machines, rules), piezo, "check")
	if want := fmt.Sprintf("(%d install,", machines); !strings.Contains(r.output, want) {
		b.Fatalf("want %q in\n%.2000s", want, r.output)
	}
	return r
}

// timeButane runs the command once a machine, one after another, for a sample
// of the machines and scales the time up. Filling in the files is not counted.
func timeButane(b *testing.B, machines int) time.Duration {
	const sample = 500
	butane, dir := build(b, butanePackage), b.TempDir()
	var total time.Duration
	for i := range sample {
		write(b, dir, "machine.bu", text(butaneConfig(i)))
		total += bestOfThree(b, dir, butane, "--strict", "machine.bu").wall
	}
	return total * time.Duration(machines) / sample
}

func BenchmarkCheckBesideButane(b *testing.B) {
	const machines, rules = 10_000, 20
	piezo := build(b, piezoPackage)
	tenth, all := timeCheck(b, piezo, machines/10, rules), timeCheck(b, piezo, machines, rules)
	peer := timeButane(b, machines)

	b.ReportMetric(float64(all.wall), "ns/op")
	b.ReportMetric(peer.Seconds(), "butane-s")
	speedup := float64(peer) / float64(all.wall)
	b.ReportMetric(speedup, "x-faster")
	if speedup < 5 {
		b.Errorf("%.1f times as fast as butane (%v against %v), want at least 5", speedup, all.wall, peer)
	}
	atMost(b, all.peakMB, 500, "peak-MB")
	atMost(b, float64(all.wall)/float64(tenth.wall), 12, "x-time-for-10x-machines")
}

func BenchmarkCheckManyRules(b *testing.B) {
	const machines, rules = 2_000, 1_000
	piezo := build(b, piezoPackage)
	tenth, all := timeCheck(b, piezo, machines, rules/10), timeCheck(b, piezo, machines, rules)
	b.ReportMetric(float64(all.wall), "ns/op")
	atMost(b, all.peakMB, 500, "peak-MB")
	atMost(b, float64(all.wall)/float64(tenth.wall), 12, "x-time-for-10x-rules")
}

func BenchmarkCheckRuleForEachMachine(b *testing.B) {
	piezo := build(b, piezoPackage)
	check := func(machines int) run {
		dir := newFleet(b, machines, machines, 1)
		for i := range machines {
			rule := fmt.Sprintf("name: node-%d\nmatch: {disks: {match: {serial: %s}}}\nvars: {slot: %[1]d}\n", i, machine(i, 0).Disks[0].Serial)
			write(b, dir, fmt.Sprintf("rules/node-%d.yaml", i), text(rule))
		}
		r := bestOfThree(b, dir, piezo, "check")
		if strings.Contains(r.output, "matches no recorded machine") {
			b.Fatalf("a rule was not used:\n%.2000s", r.output)
		}
		return r
	}
	tenth, all := check(100), check(1000)
	b.ReportMetric(float64(all.wall), "ns/op")
	atMost(b, float64(all.wall)/float64(tenth.wall), 12, "x-time-for-10x-machines-and-rules")
}

func BenchmarkPlanLargeFleet(b *testing.B) {
	const rows, rules = 100_000, 1_000
	plan := []string{build(b, piezoPackage), "plan", "--facts", "facts/node-0.json"}
	dir := newFleet(b, rows, 1, rules)
	tenth, all := bestOfThree(b, newFleet(b, rows/10, 1, rules), plan...), bestOfThree(b, dir, plan...)

	b.ReportMetric(float64(all.wall), "ns/op")
	atMost(b, all.peakMB, 150, "peak-MB")
	atMost(b, float64(all.wall)/float64(tenth.wall), 12, "x-time-for-10x-rows")
}
