package check

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
)

func TestSixtyRowsOnOneSample(t *testing.T) {
	sample, err := os.ReadFile("../../../testdata/machines/storage-server.json")
	if err != nil {
		t.Fatal(err)
	}
	rows := "hostname,serial,ip,rack\n"
	for i := 1; i <= 60; i++ {
		rows += fmt.Sprintf("node-%d,7XK%03dP,192.0.2.%d,a4\n", i, i, 100+i)
	}
	check := func(rows string) *Report {
		return checkFiles(t, fstest.MapFS{
			"fleet.yaml":   {Data: []byte("version: 1\nname: test\nsamples: sample.json\n")},
			"sample.json":  {Data: sample},
			"machines.csv": {Data: []byte(rows)},
			"rules/r.yaml": {Data: []byte(`name: r
disks: {os: {match: {transport: nvme}}}
nics: {uplink: {match: {speed: 25G}, count: 2}}
network: {bond0: {type: bond, ports: uplink, addresses: ["{{ .vars.ip }}/24"]}}
templates: [base.bu]
`)},
			"base.bu": {Data: []byte(`variant: fcos
version: 1.5.0
passwd: {users: [{name: core, ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFDYWOCYXsx/YEGKrwzFq1h/QsJXCohAlano]}]}
storage: {files: [{path: /etc/rack, mode: 0644, contents: {inline: "{{ .vars.rack }}"}}]}
`)},
		}, 60)
	}
	if report := check(rows); report.ExitCode != 0 || len(report.Problems) > 0 {
		t.Errorf("the correct rows have problems:\n%s", report.Table(true))
	}

	report := check(strings.NewReplacer("192.0.2.107,", "192.0.2.1O7,", "192.0.2.131,", "192.0.2.113,", "192.0.2.150,a4", "192.0.2.150,").Replace(rows))
	table := report.Table(false)
	for _, want := range []string{
		`192.0.2.1O7.*\n +affects node-7 \(machines.csv:8\)\n`,
		`machines.csv:32: 2 machines have the address 192.0.2.113.*\n +affects node-13 \(machines.csv:14\), node-31 \(machines.csv:32\)\n`,
		`base.bu:4.*\.vars\.rack.*\n +affects node-50 \(machines.csv:51\)\n`,
		`FAILED: 60 machines .* 3 errors`,
	} {
		if !regexp.MustCompile(want).MatchString(table) {
			t.Errorf("no match for %s in\n%s", want, table)
		}
	}
	if report.ExitCode != 2 {
		t.Errorf("exit code %d, want 2", report.ExitCode)
	}
}
