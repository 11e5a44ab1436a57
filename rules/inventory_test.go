package rules

import (
	"testing"

	"example.com/piezo/inspect"
)

func TestIdentity(t *testing.T) {
	rows := func(csv string) string { return "name: a\n-- machines.csv --\n" + csv + "\n" }
	const allow = "-- fleet.yaml --\nname: dc1\nunlisted: allow\n"
	system := func(s inspect.System) *inspect.Facts {
		facts := server()
		facts.System = s
		return facts
	}
	const found = "install os=nvme0n1"
	runScenarios(t, []scenario{
		{"serial", rows("serial\n 7xk2p93 "), nil, found, ""},
		{"UUID in the other byte order", rows("uuid\n{D4C3B2A1-F6E5-EB11-8000-020000AABB01}"), nil, found, ""},
		{"any port, any spelling", rows("mac\n5254.0012.3458"), nil, found, ""},
		{"MAC without leading zeros", rows("mac\n52:54:0:12:34:57"), nil, found, ""},
		{"several MACs in a cell", rows("serial,mac\n,02:00:00:00:00:01 52-54-00-12-34-56"), nil, found, ""},
		{"no DMI", rows("serial,mac\nX1,525400123456"), system(inspect.System{}), found, ""},
		{"the board's serial is used without a system serial", rows("serial\nBRD1"), system(inspect.System{Serial: "0123456789", BoardSerial: "BRD1"}), found, ""},
		{"the board's serial is ignored beside a system serial", rows("serial\nBRD1"), nil, "refuse 3", "line 2 has its board's serial"},
		{"unlisted", rows("serial\nOTHER1"), nil, "refuse 3", "no row names this machine (serial 7XK2P93, uuid a1b2"},
		{"unlisted: allow", rows("serial\nOTHER1") + allow, nil, found, ""},
		{"an empty file lists nobody", rows(""), nil, "refuse 3", "no row"},
		{"the file's letter case", "name: a\n-- Machines.CSV --\nserial\nOTHER1\n", nil, "refuse 3", "no row"},
		{"the BMC's port", rows("mac\nbe:3a:f2:b6:05:9f"), nil, "refuse 3", "no row"},
		{"a placeholder", rows("serial\nDefault string"), system(inspect.System{Serial: "Default string"}), "refuse 3", "this row cannot identify a machine"},
		{"a placeholder beside a MAC", rows("serial,uuid,mac\nN/A,Not Settable,525400123456"), nil, found, ""},
		{"sleds share a serial", rows("serial,mac\n7XK2P93,020000000001\n7XK2P93,525400123456"), nil, found, ""},
		{"a sled without a row", rows("serial,mac\n7XK2P93,020000000001\n7XK2P93,020000000002"), nil, "refuse 3", "lines 2, 3 share its id"},
		{"a repeated row is refused under unlisted: allow", rows("serial\n7XK2P93\n7XK2P93") + allow, nil, "refuse 4", "fits the rows in lines 2, 3"},
		{"two rows", rows("serial,mac\n7XK2P93,\n,525400123456"), nil, "refuse 4", "machines.csv:2: this machine fits two rows, this one by serial and machines.csv:3 by mac"},
		{"a contradiction", rows("serial,mac\nOTHER1,525400123456"), nil, "refuse 4", "the machine's mac but another serial"},
		{"the BMC's MAC is not a contradiction", rows("serial,mac\n7XK2P93,be:3a:f2:b6:05:9f"), nil, found, ""},
		{"a shared chassis serial is not a contradiction", rows("serial,mac\nCH77,525400123456\nCH77,020000000001"), system(inspect.System{Serial: "SLED1", ChassisSerial: "CH77"}), found, ""},
		{"another chassis's serial is a contradiction", rows("serial,mac\nCH77,525400123456\nCH77,020000000001"), system(inspect.System{Serial: "SLED1", ChassisSerial: "CH78"}), "refuse 4", "another serial"},
		{"a repeated hostname", rows("serial,hostname\n7XK2P93,a\nB2,A"), nil, found, "machines.csv:3: warning: the hostname A is also used in line 2"},

		{"exponent form", rows("hostname,serial\na,7.12033E+18"), nil, "refuse 2", "machines.csv:2:3: serial: a spreadsheet has turned"},
		{"exponent form with a comma", rows("serial;mac\nA1;5,254E+11"), nil, "refuse 2", "machines.csv:2:4: mac: a spreadsheet"},
		{"a service tag is not in exponent form", rows("serial\n12E3456\n1e10"), system(inspect.System{Serial: "1E10"}), found, ""},
		{"lost zeros", rows("serial\n731"), system(inspect.System{Serial: "00731"}), "refuse 3", "without the leading zeros"},
		{"lost digits", rows("serial\n7120330455821940000"), system(inspect.System{Serial: "7120330455821946173"}), "refuse 3", "cut to 15 digits"},
		{"a MAC as an integer", rows("mac\n41135085296"), nil, "refuse 2", "a number, not a MAC"},
		{"a bad hostname", rows("serial,hostname\nA1,db_1"), nil, "refuse 2", "machines.csv:2:4: hostname:"},
		{"no header", rows("name,tag\na,b"), nil, "refuse 2", "no header row"},
		{"a repeated column", rows("serial,IP,ip"), nil, "refuse 2", `machines.csv:1:11: two columns are named "ip"`},
		{"a cell too many", rows("serial,dns\nA1,1.1.1.1,8.8.8.8"), nil, "refuse 2", "machines.csv:2:12: cell 3 has no heading"},
		{"mixed separators", rows("serial,ip\nA1;192.0.2.1"), nil, "refuse 2", "does not use the header's separator"},
		{"an open quote", rows("serial,note\nA1,x\nA2,\"oops\nA3,y"), nil, "refuse 2", "machines.csv:3: a quote is out of place"},
		{"Windows-1252", rows("serial,site\nA1,K\xf6ln"), nil, "refuse 2", "machines.csv:2:5: the file contains a control character or text that is not UTF-8"},
	})
}
