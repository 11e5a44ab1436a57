package rules

import (
	"strings"
	"testing"

	"example.com/piezo/inspect"
)

func TestRetiringSurvivesMistakes(t *testing.T) {
	const (
		byCell = "name: a\nmatch: {vars.state: retired}\nretire: {disks: all}\n"
		byLUN  = "name: a\nmatch: {vars.state: retired, disks: {match: {serial: LUN}}}\nretire: {}\n"
		byMAC  = "name: a\nmatch: {nics: {match: {mac: '52:54:00:12:34:56'}}}\nretire: {disks: all}\n"
		others = "-- rules/b.yaml --\nname: b\ndisks: {os: {pick: first}}\n"
		row    = "-- machines.csv --\nserial,state\n7XK2P93,retired\n"
		keep   = "-- fleet.yaml --\nversion: 1\nname: dc1\ndefaults: {vars: {keep: none}, protect: [{serial: '{{ .vars.keep }}'}]}\n"
		wasSet = "-- rules/c.yaml --\nname: c\nmatch: {vars.state: active}\nvars: {keep: SDB}\n"
		byKeep = "-- rules/c.yaml --\nname: c\nmatch: {vars.state: active}\nprotect: [{serial: '{{ .vars.keep }}'}]\n"
		cell   = "-- machines.csv --\nserial,state,keep\n7XK2P93,retired,"
	)
	foreign := func(f *inspect.Facts) {
		f.Disks[0].Stamp = &inspect.Stamp{Version: 1, Fleet: "dc1", Generation: 1, Machine: inspect.MachineIDs{Serial: "OTHER"}}
	}
	from := func(source string) func(*inspect.Facts) {
		return func(f *inspect.Facts) { f.Source, f.Disks = source, nil }
	}
	for name, c := range map[string]struct {
		fleet      string
		change     func(*inspect.Facts)
		want, says string
	}{
		"capitals and spaces":     {fleet: byCell + "-- machines.csv --\nSerial;State\n 7xk2p93 ; RETIRED \n", want: "retire sda sdb"},
		"a damaged cell":          {fleet: byCell + others + "-- machines.csv --\nserial,state\n7XK2P93,'retired\u200b\n", want: "refuse", says: "almost matches"},
		"a damaged serial":        {fleet: "name: a\nmatch: {system.serial: 07XK2P93}\nretire: {}\n" + others, want: "refuse", says: "almost matches"},
		"a disk that has left":    {fleet: byLUN + others + row, want: "install", says: "does NOT retire it"},
		"facts from a BMC":        {fleet: byLUN + others + row, change: from(inspect.SourceBMC), want: "retire", says: "it names this machine"},
		"a sample":                {fleet: byLUN + others + row, change: func(f *inspect.Facts) { f.Source = inspect.SourceSample }, want: "retire", says: "it names this machine"},
		"a card in another row":   {fleet: byMAC + row, want: "refuse", says: "to be in this machine's row"},
		"a card in its own row":   {fleet: byMAC + "-- machines.csv --\nserial,mac\n7XK2P93,52-54-00-12-34-56\n", want: "retire sda sdb"},
		"the port to the BMC":     {fleet: "name: a\nmatch: {nics: {match: {bmc: true, mac: 'be:3a:f2:b6:05:9f'}}}\nretire: {}\n", want: "refuse", says: "without naming it"},
		"a shared UUID":           {fleet: "name: a\nmatch: {system.uuid: " + serverUUID + "}\nretire: {}\n-- machines.csv --\nserial,uuid\n7XK2P93," + serverUUID + "\nOTHER," + serverUUID + "\n", want: "refuse", says: "without naming it"},
		"a shared board serial":   {fleet: "name: a\nmatch: {system.board_serial: BRD1}\nretire: {}\n-- machines.csv --\nserial,uuid\nBRD1," + serverUUID + "\nBRD1,\n", change: func(f *inspect.Facts) { f.System.Serial = "" }, want: "refuse", says: "without naming it"},
		"a var that was set":      {fleet: byCell + row + keep + wasSet, want: "retire sda"},
		"a var with a new value":  {fleet: byCell + "vars: {keep: other}\n" + row + keep + wasSet, want: "retire sda"},
		"a rounded protected id":  {fleet: byCell + byKeep + cell + "7.12033E+18\n", want: "refuse", says: "its digits are lost"},
		"a mistyped protected id": {fleet: byCell + byKeep + cell + "SDX\n", want: "retire sda sdb", says: "protects nothing"},
		"no protected id":         {fleet: byCell + byKeep + cell + "\n", want: "retire sda sdb"},
		"a missing dash":          {fleet: byCell + strings.Replace(byKeep, "'}", "', size: 1GB}", 1) + cell + "SDB\n", want: "retire sda sdb", says: "does not protect it"},
		"another machine's stamp": {fleet: byCell + row, change: foreign, want: "retire sdb", says: "sda (SDA) is NOT erased"},
		"an unreadable disk":      {fleet: strings.Replace(byCell, "all", "stamped", 1) + row, change: func(f *inspect.Facts) { f.Disks[0].Unprobed = true }, want: "retire", says: "sda (SDA) cannot be read"},
		"overridden":              {fleet: byCell + row + others + "overrides: [a]\n", want: "retire sda sdb"},
		"two rules that differ":   {fleet: byCell + row + "-- rules/b.yaml --\nname: b\nmatch: {system.serial: 7XK2P93}\nretire: {}\n", want: "refuse", says: "different values"},
	} {
		facts := server(disk("sda", 1, "sata", 500*gb), disk("sdb", 2, "sata", 500*gb))
		if c.change != nil {
			c.change(facts)
		}
		d := load(t, c.fleet).Decide(facts)
		got := string(d.Action)
		if d.Action == Retire {
			for _, disk := range d.Retirement.Erase {
				got += " " + disk.Name
			}
		}
		if got != c.want || !strings.Contains(d.Problems.Error(), c.says) {
			t.Errorf("%s: got %q, want %q and %q in\n%v", name, got, c.want, c.says, d.Problems)
		}
	}
}
