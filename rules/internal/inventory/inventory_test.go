package inventory

import (
	"fmt"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/table"
)

const serverUUID = "a1b2c3d4-e5f6-11eb-8000-020000aabb01"

var server = &inspect.Facts{System: inspect.System{Serial: "7XK2P93", UUID: serverUUID}, NICs: []inspect.NIC{{MAC: "52:54:00:12:34:56"}}}

func TestRowsAsSpreadsheetsSaveThem(t *testing.T) {
	const clean = "serial,hostname,generation,rack_unit,note\nOTHER1,db1,1,11,x\n7XK2P93,db2,3,0012,\n"
	utf16 := "\xff\xfe"
	for _, c := range clean {
		utf16 += string(c) + "\x00"
	}
	for name, csv := range map[string]string{
		"clean":                        clean,
		"BOM, CRLF":                    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                           strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":                       utf16,
		"semicolons":                   "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"tabs":                         strings.ReplaceAll(clean, ",", "\t"),
		"spaces":                       strings.ReplaceAll(clean, ",", " , "),
		"quotes":                       `"` + strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(clean) + `"`,
		"header case":                  strings.Replace(clean, "serial,hostname,generation,rack_unit", "SERIAL,Hostname,Generation,Rack Unit", 1),
		"blank rows":                   "\n" + strings.ReplaceAll(clean, "\n", "\n\n,,,,\n"),
		"a title":                      "Rack 4; by serial number,,,,\n,,,,\n" + clean,
		"comments":                     "# serial, mac\n" + clean + "#7XK2P93,old,1,1,\n",
		"margins":                      "," + strings.ReplaceAll(clean, "\n", ",\n,"),
		"short rows":                   strings.TrimSuffix(clean, ",\n"),
		"a quote in a comment":         "# the 19\" rack\n" + strings.Replace(clean, "\n", "\n# the 19\" rack\n#a,\"b\n", 2),
		"a wrapped heading":            strings.Replace(clean, "rack_unit", "\"Rack\r\nUnit\"", 1),
		"a title with a column's name": "Inventory, serial, rack 4\nExported on Monday\n\n" + clean,
		"such a title, and semicolons": "Inventory, serial, rack 4\n" + strings.ReplaceAll(clean, ",", ";"),
		"formulas":                     strings.NewReplacer("7XK2P93", `="7XK2P93"`, "0012", `"=""0012"""`).Replace(clean),
		"a copied serial":              strings.Replace(clean, "7XK2P93", "“7XK\u200b2P93”", 1),
		"two files joined":             clean + "\ufeffserial,hostname,generation,Rack Unit,note,\n",
		"two pastes":                   clean + "Serial,hostname,generation,rack_unit,note\n",
	} {
		inv, problems := Load("m.csv", []byte(csv), nil)
		if inv == nil {
			t.Fatalf("%s: %v", name, problems)
		}
		r, unknown := inv.Identify(server, false)
		if r == nil || len(problems)+len(unknown) > 0 {
			t.Errorf("%s: %v %v", name, problems, unknown)
		} else if got := fmt.Sprintf("%v %v %v", r.Hostname, r.Generation, r.Vars()); got != "db2 3 map[rack_unit:0012]" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func FuzzMachinesCSV(f *testing.F) {
	for _, seed := range []string{
		"serial,hostname\n7XK2P93,a\n", "title\n\nMAC;ip\n52:54:00:12:34:56;\"a\nb\"\n", "\ufeffuuid\tx\r\n\t\r\n" + serverUUID, "serial\n\"", "a, serial\n\"ta\ng\",x\n# \"\n=\"1\",2\nx,tag\n", "#\nserial|mac\nA1\nA1|\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		inv, _ := Load("m.csv", data, table.Headings{"tag": "serial"})
		if inv == nil {
			return
		}
		for i, row := range inv.Rows {
			if i > 0 && row.line <= inv.Rows[i-1].line {
				t.Errorf("line %d follows line %d", row.line, inv.Rows[i-1].line)
			}
			if len(row.Vars()) > len(inv.Columns) {
				t.Errorf("line %d has more vars than there are columns", row.line)
			}
		}
		if row, problems := inv.Identify(server, false); row == nil && !problems.Fatal() {
			t.Error("a machine without a row was let in")
		}
	})
}
