package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
)

// BenchmarkDiffBesideCheck compares CPU time, on kinds of fleet and on kinds of change.
func BenchmarkDiffBesideCheck(b *testing.B) {
	piezo := build(b, piezoPackage)
	for _, fleet := range []struct {
		name string
		make func(testing.TB) string
	}{
		{"plain", func(t testing.TB) string { return newFleet(t, 2000, 2000, 20) }},
		{"local-files", fleetWithLocalFiles},
		{"sixty-disks", fleetWithSixtyDisks},
	} {
		b.Run(fleet.name, func(b *testing.B) {
			dir := fleet.make(b)
			git := func(args ...string) {
				if r := measure(b, dir, append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...); r.code != 0 {
					b.Fatal(r.output)
				}
			}
			git("init", "-q")
			git("add", ".")
			git("commit", "-qm", "first")
			check := leastCPU(b, dir, "OK:", piezo, "check")
			b.ReportMetric(float64(check), "ns/op")
			for _, change := range []struct{ name, file, old, new, want string }{
				{"unchanged", "fleet.yaml", "", "", "unchanged"},
				{"edit", "templates/base.bu", "in rack", "is in rack", "WAITS"},
				{"reinstall", "fleet.yaml", "defaults:\n", "defaults:\n  install: {generation: 2}\n", "REINSTALLS"},
			} {
				replaceIn(b, dir, change.file, change.old, change.new)
				diff := leastCPU(b, dir, change.want, piezo, "diff", "HEAD")
				ratio := float64(diff) / float64(check)
				b.Logf("%s: %.2f", change.name, ratio) // a failed benchmark prints no metrics
				if b.ReportMetric(ratio, "x-check-"+change.name); ratio > 2.5 {
					b.Errorf("%s: diff takes %.2f times the CPU time of check (%v against %v), want at most 2.5", change.name, ratio, diff, check)
				}
				git("checkout", "-q", ".")
			}
		})
	}
}

// leastCPU returns the least CPU time of three successful runs.
func leastCPU(t testing.TB, dir, want string, argv ...string) time.Duration {
	t.Helper()
	r := bestOfThree(t, dir, argv...)
	if !strings.Contains(r.output, want) {
		t.Fatalf("want %q in\n%.2000s", want, r.output)
	}
	return r.cpu
}

func replaceIn(t testing.TB, dir, name, old, with string) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	write(t, dir, name, text(strings.Replace(string(data), old, with, 1)))
}

// fleetWithLocalFiles gives each machine 3 MB in 200 files, and a kernel argument of its own.
func fleetWithLocalFiles(t testing.TB) string {
	dir, random := newFleet(t, 100, 100, 1), rand.NewChaCha8([32]byte{})
	for i := range 200 {
		write(t, dir, fmt.Sprint("templates/tree/", i), func(w io.Writer) { _, _ = io.CopyN(w, random, 15_000) })
	}
	write(t, dir, "templates/role.bu", text(header+`kernel_arguments: {should_exist: ["id={{ .system.serial }}"]}
storage: {trees: [{local: tree, path: /etc/tree}]}
`))
	return dir
}

// fleetWithSixtyDisks formats and mounts 60 data disks on each machine.
func fleetWithSixtyDisks(t testing.TB) string {
	const machines = 200
	dir := newFleet(t, machines, 0, 1)
	replaceIn(t, dir, "rules/model-0.yaml", "data: {", "data: {erase: own, ")
	write(t, dir, "templates/role.bu", text(header+`storage:
  filesystems:
    {{- range $i, $disk := .disks.data }}
    - {device: "{{ $disk.path }}", path: "/var/data{{ $i }}", format: xfs, wipe_filesystem: true, with_mount_unit: true}
    {{- end }}
`))
	for i := range machines {
		facts := machine(i, 0)
		for n := len(facts.Disks); n <= 60; n++ {
			id := fmt.Sprintf("D%07dK%d", i, n)
			facts.Disks = append(facts.Disks, inspect.Disk{
				Name: fmt.Sprintf("sd%c%c", 'a'+n/26, 'a'+n%26), Path: "/dev/disk/by-id/" + id, Serial: id,
				Size: 8e12, Transport: "sas", Rotational: new(true), SectorSize: 512, Content: inspect.Empty,
			})
		}
		write(t, dir, "facts/"+hostname(i)+".json", func(w io.Writer) { must(t, json.NewEncoder(w).Encode(facts)) })
	}
	return dir
}
