package watch

import (
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/rules"
)

func TestRow(t *testing.T) {
	const mac = "b0:7b:25:d4:00:01"
	for _, c := range []struct{ serial, delimiter, header, wantHeader, wantLine string }{
		{"A1", ",", "hostname,serial,ip", "hostname,serial,ip", ",A1,"},
		{"A1", ";", "mac;serial", "mac;serial", mac + ";A1"},
		{"A1", "\t", "uuid\thostname", "uuid\thostname\tserial", "\t\tA1"},
		{`A,"1`, ",", "serial,hostname", "serial,hostname", `"A,""1",`},
		{"=cmd|' /C calc'!A0", ",", "serial,mac", "serial,mac", "," + mac},
		{"A;@SUM(1)", ",", "serial", "serial,mac", "," + mac},
		{" -1+1", ",", "serial", "serial,mac", "," + mac},
	} {
		got := suggestRow(report.Table{Columns: strings.Split(c.header, c.delimiter), Delimiter: c.delimiter}, newMachine(report.Report{Facts: machine(1, c.serial)}, "", time.Now()), nil)
		if got.Header != c.wantHeader || got.Line != c.wantLine || (got.Added == nil) != (c.header == c.wantHeader) {
			t.Errorf("%q under %q: got %+v", c.serial, c.header, got)
		}
	}
}

// rowsFor reports the machines as unknown, and returns machines.csv with the rows that the page offers.
func rowsFor(t *testing.T, machines ...*inspect.Facts) string {
	s := must(Open(Options{Dir: t.TempDir()}))
	for _, facts := range machines {
		s.post(s.token, reportOf(facts))
	}
	var header, lines string
	for _, facts := range machines {
		row := must(s.store.detail(report.MachineID(facts), time.Now())).Row
		header, lines = row.Header, lines+row.Line+"\n"
	}
	return header + "\n" + lines
}

func TestOfferedRowsIdentifyTheirMachines(t *testing.T) {
	cases := [][]*inspect.Facts{{machine(1, "SHARED1"), machine(2, "shared1")}, {machine(1, "SHARED1"), machine(2, "SHARED1")}}
	for _, facts := range cases[1] {
		facts.System.UUID = "4c4c4544-0058-4b10-8032-b7c04f503933"
	}
	for _, serial := range []string{"#7XK2", "# 7XK2", "'7XK2", "7E+12", "7.1E12", `7X,"K2`} {
		cases = append(cases, []*inspect.Facts{machine(1, serial)})
	}
	for _, machines := range cases {
		dir, table := t.TempDir(), rowsFor(t, machines...)
		writeFiles(t, dir, map[string]string{"fleet.yaml": "version: 1\nname: dc1\n", "rules/a.yaml": "name: a\n", "machines.csv": table})
		fleet := rules.Load(rules.Checkout{Dir: dir}, nil)
		for i, facts := range machines {
			if d := fleet.Decide(facts); d.Action != rules.Install || d.Row.Line != i+2 {
				t.Errorf("%q gets %s from line %d of\n%s%v", facts.System.Serial, d.Action, d.Row.Line, table, d.Problems)
			}
		}
	}
}
