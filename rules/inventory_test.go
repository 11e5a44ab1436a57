package rules

import (
	"fmt"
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
		{"a bad hostname", rows("serial,hostname\n7XK2P93,db_1"), nil, "refuse 2", "machines.csv:2:9: hostname:"},
		{"no header", rows("name,tag\na,b"), nil, "refuse 2", "no header row"},
		{"a wrapped heading", rows("name,\"Serial\nnumber\"\na,b"), nil, "refuse 2", `machines.csv:1:6: no header row was found, because the heading "Serial number" is not exactly serial`},
		{"a repeated column", rows("serial,IP,ip"), nil, "refuse 2", `machines.csv:1:11: two columns are named "ip"`},
		{"a cell too many", rows("serial,dns\nA1,1.1.1.1,8.8.8.8"), nil, "refuse 2", "machines.csv:2:12: cell 3 has no heading"},
		{"mixed separators", rows("serial,ip\nA1;192.0.2.1"), nil, "refuse 2", "does not use the header's separator"},
		{"an open quote", rows("serial,note\nA1,x\nA2,\"oops\nA3,y"), nil, "refuse 2", "machines.csv:3: a quote is out of place"},
		{"a second header in another order", rows("serial,ip,gw\nA11,x,y\nserial,gw,ip\n7XK2P93,y,x"), nil, "refuse 2", "machines.csv:3:1: this is a second header"},
		{"a second header with other columns", rows("hostname,serial\na,A11\nMAC,Rack\n525400123456,r4"), nil, "refuse 2", "machines.csv:3:1: this is a second header"},
		{"a value that is a column's name", rows("hostname,serial,console\nmac,7XK2P93,serial"), nil, found, ""},
		{"a failed formula as the hostname", rows("hostname,serial\n#N/A,7XK2P93"), nil, "refuse 2", "machines.csv:2:1: hostname:"},
		{"a failed formula as a var", rows("hostname,serial,ip\na,7XK2P93,#REF!\n#N/A,#N/A,#N/A"), nil, found, "#REF! is what a spreadsheet writes"},
		{"a quote after a comment", rows("serial,note\n# 19\" rack\n\nA1,x\"y"), nil, "refuse 2", "machines.csv:4: a quote is out of place"},
		{"bmc marks the header", rows("hostname,bmc\na,192.0.2.9"), nil, "refuse 3", "no row names"},
		{"Windows-1252", rows("serial,site\nA1,K\xf6ln"), nil, "refuse 2", "machines.csv:2:5: the file contains a control character or text that is not UTF-8"},
	})
}

func TestColumns(t *testing.T) {
	fleet := func(columns, csv string) string {
		return "name: a\n-- fleet.yaml --\nname: dc1\ncolumns: {" + columns + "}\n-- machines.csv --\n" + csv + "\n"
	}
	d := mustInstall(t, fleet("serial: Service tag, hostname: Name, boot_disk: Serial", "Export of rack 4\nNAME;\"Service\nTag\";Serial;Rack\ndb1;7XK2P93;S6PE1;r4"), server())
	names, _ := d.Fleet.Columns()
	expect(t, fmt.Sprint(d.Hostname, " ", d.Data["vars"], names, d.Row, d.Problems), "db1 map[boot_disk:S6PE1 rack:r4] [hostname serial boot_disk rack] machines.csv:4 ")
	runScenarios(t, []scenario{
		{"a heading that the file lacks", fleet("hostname: Nam", "serial,name\n7XK2P93,a"), nil, "refuse 2", `fleet.yaml:2:21: machines.csv has no column "Nam" to use as hostname; did you mean "name"?`},
		{"the only id heading is missing", fleet("serial: Tag", "name\na"), nil, "refuse 2", `it needs a column "tag", uuid or mac`},
		{"one heading for two names", fleet("serial: Tag, was: tag", "tag\n7XK2P93"), nil, "refuse 2", "already used as serial"},
		{"a name that the file also has", fleet("serial: Tag", "tag,serial\n7XK2P93,x"), nil, "refuse 2", `two columns are named "serial"`},
	})
}

func TestFaultsInOtherRows(t *testing.T) {
	rows := func(csv string) string {
		return "name: a\n-- machines.csv --\nserial,mac,hostname,generation\n" + csv + "\n"
	}
	runScenarios(t, []scenario{
		{"another row's hostname", rows("7XK2P93,,db1\nB22,,db_2"), nil, installs, "machines.csv:3:6: warning: hostname:"},
		{"another row's generation", rows("7XK2P93\nB22,,,x"), nil, installs, "warning: generation:"},
		{"its own hostname", rows("7XK2P93,,db_1\nB22,,db2"), nil, "refuse 2", "machines.csv:2:10: hostname:"},
		{"an id that may be its own", rows("7XK2P93\n,41135085296"), nil, "refuse 2", "not a MAC"},
		{"a row with shifted cells", rows("7XK2P93\nB22,,a,1,x"), nil, "refuse 2", "has no heading"},
	})
	expect(t, load(t, rows("7XK2P93\nB22,,db_2")).Problems.ExitCode(), "2")
}

func TestDamagedRowsUnderUnlistedAllow(t *testing.T) {
	rows := func(serial string) string {
		return "name: a\n-- fleet.yaml --\nname: dc1\nunlisted: allow\n-- machines.csv --\nserial\n" + serial + "\n"
	}
	facts := server()
	facts.System.Serial = "00731"
	runScenarios(t, []scenario{
		{"lost zeros", rows("731"), facts, "refuse 4", "machines.csv:2: this row was probably meant for this machine"},
		{"the board's serial", rows("BRD1"), facts, installs, "treated as unlisted: line 2 has its board's serial"},
	})
}

func TestRowGenerationExemptsAMachine(t *testing.T) {
	const row = "-- machines.csv --\nserial,generation\n7XK2P93,2\n"
	runScenarios(t, []scenario{
		{"the rule's is higher", stampedRule("3") + row, installedServer(t, nil), "keep", `machines.csv:2: warning: this row's generation 2 replaces the generation 3 of rule "a"`},
		{"the rule has caught up", stampedRule("2") + row, installedServer(t, nil), "keep", "replaces the generation 2"},
		{"the rule's is lower", stampedRule("1") + row, installedServer(t, nil), "keep", ""},
	})
}
