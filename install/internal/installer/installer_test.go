package installer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestForwardedArgs(t *testing.T) {
	for cmdline, want := range map[string]string{
		"quiet coreos.liveiso=x ipx=1 piezo.fleet=a$b\n": "[] <nil>",
		"ip=10.0.0.2::10.0.0.1:24::eno1:none nameserver=10.0.0.1 rd.zfcp=0.0.1 coreos.force_persist_ip\n": `["--append-karg" "rd.zfcp=0.0.1" ` +
			`"--firstboot-args" "rd.neednet=1 ip=10.0.0.2::10.0.0.1:24::eno1:none nameserver=10.0.0.1 coreos.force_persist_ip"] <nil>`,
		`note="not ip=dhcp" "ip=auto6"`: `["--firstboot-args" "rd.neednet=1 ip=auto6"] <nil>`,
		`ip=${x}`:                       "cannot be passed on",
	} {
		args, err := ForwardedArgs(cmdline)
		if got := fmt.Sprintf("%q %v", args, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", cmdline, got, want)
		}
	}
}

func FuzzForwardedArgs(f *testing.F) {
	f.Add(`ip=dhcp "bond=a b" rd.dasd=1`)
	f.Fuzz(func(t *testing.T, cmdline string) {
		args, _ := ForwardedArgs(cmdline)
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
