package install

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/piezo/inspect"
	"example.com/piezo/render"
)

func TestForwardedArgs(t *testing.T) {
	for cmdline, want := range map[string]string{
		"quiet coreos.liveiso=x ipx=1 piezo.fleet=a$b\n": "[] <nil>",
		"ip=10.0.0.2::10.0.0.1:24::eno1:none nameserver=10.0.0.1 rd.zfcp=0.0.1 coreos.force_persist_ip\n": `["--append-karg" "rd.zfcp=0.0.1" ` +
			`"--firstboot-args" "rd.neednet=1 ip=10.0.0.2::10.0.0.1:24::eno1:none nameserver=10.0.0.1 coreos.force_persist_ip"] <nil>`,
		`note="not ip=dhcp" "ip=auto6"`: `["--firstboot-args" "rd.neednet=1 ip=auto6"] <nil>`,
		`ip=${x}`:                       "cannot be passed on",
	} {
		args, err := forwardedArgs(cmdline)
		if got := fmt.Sprintf("%q %v", args, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", cmdline, got, want)
		}
	}
}

func FuzzForwardedArgs(f *testing.F) {
	f.Add(`ip=dhcp "bond=a b" rd.dasd=1`)
	f.Fuzz(func(t *testing.T, cmdline string) {
		args, _ := forwardedArgs(cmdline)
		if text := strings.Join(args, " "); strings.ContainsAny(text, "\"$\\\n") {
			t.Fatalf("%q would break out of GRUB's quotes", text)
		}
	})
}

const failedInstall = "Copying image from /os.raw\nRead disk 118.5 MiB/2.5 GiB (4%)\nRead disk 200 MiB\n> Read disk 1 GiB/2.5 GiB (40%)   \r\n" +
	"\nError: decoding and writing image\n\nCaused by:\n    No space left on device\n\nResetting partition table\nError: install failed\n"

func TestReadOutput(t *testing.T) {
	var percents []int
	var said []string
	cause := readOutput(strings.NewReader(failedInstall), func(p int) { percents = append(percents, p) }, func(line string) { said = append(said, line) })
	if cause != "decoding and writing image: No space left on device" || !slices.Equal(percents, []int{4, 40}) || len(said) != 5 {
		t.Errorf("cause %q, progress %v, lines %q", cause, percents, said)
	}
}

func FuzzReadOutput(f *testing.F) {
	f.Add(failedInstall)
	f.Fuzz(func(t *testing.T, output string) {
		in := strings.NewReader(output)
		readOutput(in, func(p int) {
			if p < 0 || p > 100 {
				t.Fatalf("%d%%", p)
			}
		}, func(string) {})
		if in.Len() > 0 {
			t.Fatal("the installer would block on its output")
		}
	})
}

func TestLastLook(t *testing.T) {
	os, other := disk("sda", "OS"), disk("sdb", "OTHER")
	before := []inspect.Disk{os, other}
	for want, now := range map[string][]inspect.Disk{
		"":                       {os, disk("sdc", "STICK", whole(xfs("x")))},
		"sda has gone":           {other},
		"sda has become another": {disk("sda", "OTHER"), disk("sdb", "OS")},
		"what sda holds":         {disk("sda", "OS", whole(xfs("new"))), other},
		"or what uses it":        {disk("sda", "OS", func(d *inspect.Disk) { d.Busy = true }), other},
		"has appeared on sdb3":   {os, disk("sdb", "OTHER", coreOS)},
	} {
		if got := changed([]inspect.Disk{os}, before, now); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestClearSparesSavedPartitions(t *testing.T) {
	d := disk("sda", "OS")
	d.Partitions = []inspect.Partition{{Start: 1 << 20, Size: 3 << 20}, {Label: "data", Start: 4 << 20, Size: 3 << 20}}
	for saved, want := range map[string]string{"data": "10101111", "nothing": "00100100"} {
		r := testRun(t, nil)
		writeFiles(t, r.root, map[string]string{d.Path: strings.Repeat("1", 8<<20)})
		check(t, r.clear(d, func(p inspect.Partition) bool { return p.Label == saved }, func() {}))
		after, err := os.ReadFile(r.path(d.Path))
		check(t, err)
		got := ""
		for mib := range slices.Chunk(after, 1<<20) {
			got += fmt.Sprint(float64(bytes.Count(mib, []byte("1"))) / (1 << 20))
		}
		if got != want {
			t.Errorf("saving %s leaves the mebibytes %s, want %s", saved, got, want)
		}
	}
}

func TestStagedFilesArePrivateAndOneInstallRuns(t *testing.T) {
	r := testRun(t, nil)
	check(t, os.Mkdir(r.path("/run"), 0o755))
	release, err := r.claim()
	check(t, err)
	_, err = r.claim()
	wantError(t, err, "another piezo")
	check(t, r.stageConfig(&render.Config{Ignition: []byte("secret"), Network: []render.File{{Name: "a.nmconnection"}}}))
	for _, name := range []string{stageDir, configFile, networkDir + "/a.nmconnection"} {
		if info, err := os.Stat(r.path(name)); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	release()
	if _, err := os.Stat(r.path(stageDir)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the staged files remain: %v", err)
	}
}

func TestKeepUnderBIOSStops(t *testing.T) {
	p := planFor(t, machine(disk("sda", "OS", coreOS, stamped())), "")
	opts := Options{HostRoot: t.TempDir()}
	check(t, os.Mkdir(opts.HostRoot+"/run", 0o755))
	check(t, Run(t.Context(), p, opts))
	err := After(t.Context(), p, opts, "")
	if wantError(t, err, "put that disk first in the boot order"); !errors.Is(err, ErrStuck) {
		t.Errorf("%v is not ErrStuck", err)
	}
}

func testVars(t *testing.T, r *run) efivars {
	vars := r.efivars()
	check(t, os.MkdirAll(string(vars), 0o755))
	check(t, errors.Join(vars.set(bootVariable(0), []byte("PXE")), vars.set(bootVariable(2), []byte("USB")), vars.set("BootOrder"+efiGlobal, words(2, 0))))
	return vars
}

func TestBootEntriesDoNotPileUp(t *testing.T) {
	vars := testVars(t, testRun(t, nil))
	enter := func(guid byte, first bool, want ...uint16) {
		t.Helper()
		option := loadOption(extent{guid: [16]byte{guid}}, 512, `\a.efi`)
		number, err := vars.enter(option, first)
		check(t, err)
		all, _, err := vars.entries()
		check(t, err)
		if order := vars.get("BootOrder" + efiGlobal); !slices.Equal(order, words(want...)) || len(all) != 3 || !slices.Equal(vars.get(bootVariable(number)), option) {
			t.Errorf("order %v of entries %v, want %v", order, all, want)
		}
	}
	enter(1, false, 2, 0, 1)
	enter(1, true, 1, 2, 0)
	check(t, errors.Join(vars.set(bootVariable(0xAB), vars.get(bootVariable(1))), vars.set("BootOrder"+efiGlobal, words(0, 1, 0xAB, 2))))
	enter(2, false, 0, 1, 2)
}

func TestFirmwareThatNeverStartsTheDisk(t *testing.T) {
	r := testRun(t, nil)
	testVars(t, r)
	image := rawImage(512, "bios", "esp", "boot", "root")
	boot := func(id int, want string) {
		t.Helper()
		writeFiles(t, r.root, map[string]string{"dev/sda": string(image), "proc/sys/kernel/random/boot_id": fmt.Sprint(id)})
		wantError(t, r.countHandover("/dev/sda"), want)
	}
	for id := range 5 {
		image[4<<20]++ // the system ran, and wrote to its root filesystem
		boot(id, "")
	}
	boot(4, "") // piezo again, in the same boot
	boot(5, "")
	boot(6, "")
	boot(7, "3 times")
	boot(8, "") // a person restarted it
}

func TestFindLoader(t *testing.T) {
	esp := fstest.MapFS{}
	_, err := findLoader(esp)
	wantError(t, err, "no boot loader")
	for _, file := range []string{"EFI/BOOT/BOOT" + strings.ToUpper(efiArch) + ".EFI", "EFI/redhat/shim" + efiArch + ".efi"} {
		esp[file] = &fstest.MapFile{}
		if got, _ := findLoader(esp); got != strings.ReplaceAll("/"+file, "/", `\`) {
			t.Errorf("got %s, want %s", got, file)
		}
	}
}
