package firstboot

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
)

var sgdiskRow = regexp.MustCompile(`(?m)^ +(\d+) +(\d+) +(\d+) `)

// The real sgdisk gets the options that Ignition would pass, on an empty file.
func TestAllocatorAgreesWithSgdisk(t *testing.T) {
	if _, err := exec.LookPath("sgdisk"); err != nil && testing.Short() {
		t.Skip("needs sgdisk")
	}
	file, failures := filepath.Join(t.TempDir(), "disk"), 0
	const seeds = 400
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		pick := func(values ...uint64) uint64 { return values[r.IntN(len(values))] }
		disk := &Disk{Disk: inspect.Disk{Name: "sda", Size: pick(1<<30, 1e9, 4e9)}, newTable: true}
		installtest.Check(t, errors.Join(os.WriteFile(file, nil, 0o600), os.Truncate(file, int64(disk.Size))))

		a, args := newAllocator(disk, func(*device) bool { return false }), []string{"--pretend"}
		var failure error
		for i := 1 + r.IntN(4); i > 0 && failure == nil; i-- {
			p := inspect.Partition{Start: pick(0, 0, 0, 0, 1, 100, 500, 900, 1023) * mib, Size: pick(0, 0, 1, 99, 100, 400, 523, 1022) * mib}
			if r.IntN(3) == 0 {
				p.Number = 5 * i
			}
			args = append(args, fmt.Sprintf("--new=%d:%d:+%d", p.Number, p.Start/512, p.Size/512))
			_, failure = a.add(p)
		}
		out, err := exec.Command("sgdisk", append(args, "--print", file)...).CombinedOutput()
		if (err == nil) != (failure == nil) {
			t.Errorf("%v: piezo has the error %v, and sgdisk %v:\n%s", args, failure, err, out)
		}
		if err != nil {
			failures++
			continue
		}
		var got, want []string
		for _, dev := range a.taken {
			got = append(got, fmt.Sprint(dev.Number, dev.Start/512, end(dev.Partition)/512-1))
		}
		for _, row := range sgdiskRow.FindAllStringSubmatch(string(out), -1) {
			want = append(want, strings.Join(row[1:], " "))
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%v: piezo places %q, and sgdisk %q", args, got, want)
		}
	}
	if min(failures, seeds-failures) < seeds/5 {
		t.Errorf("%d of %d fail, which is too one-sided to prove much", failures, seeds)
	}
}
