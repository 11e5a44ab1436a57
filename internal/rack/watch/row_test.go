package watch

import (
	"strings"
	"testing"

	"example.com/piezo/internal/pipeline/report"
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
		got := suggestRow(report.Table{Columns: strings.Split(c.header, c.delimiter), Delimiter: c.delimiter}, machine(1, c.serial))
		if got.Header != c.wantHeader || got.Line != c.wantLine || (got.Added == nil) != (c.header == c.wantHeader) {
			t.Errorf("%q under %q: got %+v", c.serial, c.header, got)
		}
	}
}
