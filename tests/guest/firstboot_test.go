package guest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/render"
	"example.com/piezo/rules"
	"example.com/piezo/tests/lab"
)

// A bootCase is a generated config, and the disks that it meets.
type bootCase struct {
	butane string
	// disks are the os disk and maybe the data disk, as the plan sees them.
	// Without any, Ignition's disks stage is left out.
	disks []inspect.Disk
	// prepare is a script that makes the guest's blank disks match them.
	prepare string
}

// generateBootCase gives disks to one case in four, because those take much longer.
func generateBootCase(seed int, r *rand.Rand) bootCase {
	switch seed % 20 {
	case 0, 8:
		return generateBootDiskCase(r)
	case 4, 12:
		return generateDataDiskCase(r)
	case 16:
		return generateStackedCase(r)
	}
	return bootCase{butane: generateFilesCase(r)}
}

// TestFirstBootAgreesWithIgnition gives generated configs to both piezo and the real
// Ignition. What piezo accepts must succeed, and what it refuses must fail.
func TestFirstBootAgreesWithIgnition(t *testing.T) {
	// Each boot takes the seeds from one of these limits up to the next.
	limits := []int{0, 44, 172, 300}
	for boot := range len(limits) - 1 {
		t.Run(fmt.Sprint(boot), func(t *testing.T) {
			if boot > 0 {
				lab.Full(t)
			}
			t.Parallel()
			compareWithIgnition(t, limits[boot], limits[boot+1]-limits[boot])
		})
	}
}

func compareWithIgnition(t *testing.T, firstSeed, count int) {
	g := lab.NewGuest(t, inspect.Facts{Disks: []inspect.Disk{blankOSDisk, blankDataDisk}})
	var job strings.Builder
	// Without this rule from Ignition's initramfs, systemd never reports a LUKS volume that has no filesystem yet.
	job.WriteString("cp /usr/lib/dracut/modules.d/30ignition/*-cryptsetup.rules /etc/udev/rules.d/; udevadm control --reload\n")
	cases, plans := make([]bootCase, count), make([]*install.Plan, count)
	for i := range count {
		seed := firstSeed + i
		cases[i], plans[i] = generateAndPlan(t, seed)
		g.Write(fmt.Sprintf("%d.ign", seed), string(plans[i].Config.Ignition))
		if cases[i].prepare != "" {
			g.Write(fmt.Sprintf("%d.ign.prepare", seed), cases[i].prepare)
		}
		fmt.Fprintf(&job, "try %d first-boot %[1]d.ign", seed)
		for _, disk := range cases[i].disks {
			job.WriteString(" " + disk.Path)
		}
		job.WriteString("\n")
	}
	g.Run(job.String())

	refused := 0
	for i, plan := range plans {
		result := g.Result(fmt.Sprint(firstSeed + i))
		if plan.Action == rules.Refuse {
			refused++
		}
		// A failure counts only if the guest got as far as running Ignition on the case.
		started := len(cases[i].disks) == 0 || strings.Contains(result.Stdout, "Stage: disks")
		if !started || (plan.Action == rules.Refuse) != (result.Code != 0) {
			t.Errorf("seed %d: piezo says %s\n%v\n%s\n%s\nIgnition has %s", firstSeed+i, plan.Action, plan.Problems, cases[i].butane, cases[i].prepare, result)
		}
	}
	t.Logf("piezo accepts %d configs and refuses %d", count-refused, refused)
	if min(refused, count-refused) < count/8 {
		t.Error("that is too one-sided to prove much")
	}
}

// generateAndPlan returns the seed's first case that Butane accepts, and whose result is the same for every OS release.
func generateAndPlan(t *testing.T, seed int) (bootCase, *install.Plan) {
	const rule = "name: all\ntemplates: [case.bu]\ninstall: {save_partitions: [saved]}\ndisks:\n  os: {match: {serial: OS}, erase: any}\n"
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	for range 100 {
		c := generateBootCase(seed, r)
		facts := &inspect.Facts{Version: 1, System: inspect.System{Serial: "7XK2P93"}, Disks: c.disks}
		dir, files := t.TempDir(), map[string]string{"fleet.yaml": "version: 1\nname: lab\n", "rules/all.yaml": rule, "case.bu": c.butane}
		switch len(c.disks) {
		case 0:
			facts.Disks = []inspect.Disk{blankOSDisk}
		case 2:
			files["rules/all.yaml"] += "  data: {match: {serial: DATA}, erase: any}\n"
		}
		for name, text := range files {
			file := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		renderer, err := render.New(render.Options{})
		if err != nil {
			t.Fatal(err)
		}
		plan := install.NewPlan(rules.Load(rules.Checkout{Dir: dir}, nil), renderer, facts)
		if plan.Config != nil && !strings.Contains(plan.Problems.Error(), "as some releases do") {
			return c, plan
		}
	}
	t.Fatalf("seed %d gives no valid config", seed)
	return bootCase{}, nil
}
