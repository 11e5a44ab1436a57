package render

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

func TestOpenShiftExampleGivesEachWorkerItsOwnConfig(t *testing.T) {
	const dir = "../examples/openshift"
	fleet, r := rules.Load(rules.Checkout{Dir: dir}, nil), &Renderer{}
	mustEqual(t, r.Check(fleet).Error()+fleet.Problems.Error(), "")
	var decisions []*rules.Decision
	var want []string
	for i, differs := range []string{"[] 0", "[] 0", "[nohz_full=4-31 rcu_nocbs=4-31] 0", "[] 1"} {
		facts, err := inspect.ReadFile(filepath.Join(dir, "facts", fmt.Sprintf("worker-%d.json", i+1)))
		if err != nil {
			t.Fatal(err)
		}
		d := fleet.Decide(facts)
		c := mustRender(t, d)
		mustEqual(t, fmt.Sprint(c.Kargs, " ", len(c.parsed.Storage.Filesystems)), differs)
		mustEqual(t, c.file("/etc/default/nodeip-configuration"), fmt.Sprintf("NODEIP_HINT=192.0.2.%d\n", 21+i))
		mustEqual(t, *c.parsed.Ignition.Config.Merge[0].HTTPHeaders[0].Value, fmt.Sprintf("worker-%d.ocp.example.com", i+1))
		decisions, want = append(decisions, d), append(want, string(c.Ignition))
	}

	// Sharing a Renderer and its caches changes no byte.
	var wg sync.WaitGroup
	for i := range 64 {
		wg.Go(func() {
			if c, problems := r.Render(decisions[i%4]); c == nil || string(c.Ignition) != want[i%4] {
				t.Errorf("worker-%d differs: %v", i%4+1, problems)
			}
		})
	}
	wg.Wait()
}

func TestCheckNeedsNoMachine(t *testing.T) {
	dir := tree{
		"fleet.yaml":   "version: 1\nname: dc1\n",
		"rules/a.yaml": "name: a\ntemplates: [static.bu, typo.bu, syntax.bu, good.bu, branches.bu]\nmachine_configs: [mc.yaml]\nbase: base.ign\n",
		"static.bu":    fcos + "storage: {files: [{path: relative}]}",
		"typo.bu":      fcos + "storage: {files: [{path: {{ .vars.a }}, mod: 0644}]}",
		"syntax.bu":    fcos + "{{ lowr .a }}",
		"good.bu":      fcos + "storage: {files: [{path: {{ .vars.a }}, mode: {{ .vars.b }}, contents: {local: {{ .vars.c }}}}]}",
		"branches.bu":  fcos + "{{ if .vars.a }}storage: {}{{ end }}",
		"mc.yaml":      machineConfig + "  fips: true",
		"base.ign":     "{}",
	}.write(t)
	var got []string
	for _, p := range (&Renderer{}).Check(rules.Load(rules.Checkout{Dir: dir}, nil)) {
		got = append(got, fmt.Sprint(p.File, ":", p.Line))
	}
	mustEqual(t, strings.Join(got, " "), "base.ign:1 mc.yaml:5 static.bu:3 syntax.bu:3 typo.bu:3")
}

// FuzzInputs reads one text as each kind of input: it gives a valid config or a problem.
func FuzzInputs(f *testing.F) {
	for _, seed := range []string{benchBase, pointer, openshift + "openshift: {kernel_arguments: [a]}",
		`{"ignition": {"version": "3.6.0"}, "storage": {"files": [{"path": "/a", "mode": 2541}]}}`,
		"variant: fcos\nversion: 1.7.0\nstorage: {files: [{path: /a, mode: 04755, contents: {inline: {{ include \"t.bu\" }}}}]}",
		fcos + "boot_device: {mirror: {devices: [/dev/a, {{ \"/dev/disk/by-id/b\" }}]}, luks: {tang: [{url: 'http://a', thumbprint: b}]}}",
		machineConfig + "  config: {ignition: {version: 3.2.0}, storage: {disks: [{device: /a, partitions: [{number: 1}]}], links: [{path: /a, target: b}]}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		files := tree{"in": text, "t.bu": benchBase}
		template := decision(t, files, "t.bu", "in")
		base, manifest, pool := *template, *template, *template
		in := input(template, "in")
		base.Base, manifest.MachineConfigs, pool.Pool = in, []rules.Input{*in}, in
		base.Templates, manifest.Templates, pool.Templates = template.Templates[:1], template.Templates[:1], template.Templates[:1]
		for _, d := range []*rules.Decision{template, &base, &manifest, &pool} {
			r := &Renderer{}
			if _, problems := r.Render(d); !problems.Fatal() {
				mustRenderWith(t, r, d)
			}
		}
	})
}

func TestKernelArgumentsRepeatOnlyWhereThatMeansSomething(t *testing.T) {
	d := &rules.Decision{Settings: rules.Settings{Kargs: strings.Fields("a hugepagesz=1G hugepages=16 hugepagesz=2M hugepages=16 a hugepagesz=1G hugepages=16")}}
	mustEqual(t, strings.Join(kernelArguments(d, []*fragment{{kargs: []string{"a", "hugepagesz=2M", "hugepages=8"}}}), " "),
		"a hugepagesz=1G hugepages=16 hugepagesz=2M hugepages=16 a hugepagesz=1G hugepages=16 hugepagesz=2M hugepages=8")
}
