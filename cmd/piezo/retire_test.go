package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/status"
)

const retireRule = "name: retired\nmatch: {vars.state: retired}\nretire: {}\n"

// newInstalledFleet has committed a fleet whose machine is installed, and which can retire it.
func newInstalledFleet(t *testing.T) *statusFleet {
	f := newStatusFleet(t)
	f.write("machines.csv", "hostname,serial,state\na,W1,\n")
	f.write("rules/retired.yaml", retireRule)
	f.record("facts/a.json")
	f.stamp(f.commit(), f.digest(""))
	f.facts.Disks[0].Stamp.Disks = map[string][]inspect.StampedDisk{"os": {{Path: "/dev/disk/by-id/S1", Serial: "S1", Size: 480e9}}}
	f.record("facts/a.json")
	f.commit()
	return f
}

// wantOutput runs a script, which may fail, and looks for texts however the lines are wrapped.
func (f *statusFleet) wantOutput(script string, texts ...string) {
	f.Helper()
	output := f.sh("{ " + script + "; } 2>&1 || echo exit $?")
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
			f.Errorf("%s: want %q, got\n%s", script, text, output)
		}
	}
}

func TestEveryCommandShowsARetirement(t *testing.T) {
	f := newInstalledFleet(t)
	f.write("machines.csv", "hostname,serial,state\na,W1,retired\n")
	f.wantOutput("piezo plan --machine a", "RETIRE a by the rule at rules/retired.yaml:3", "ERASING sda (480 GB, serial S1), method signatures")
	f.wantOutput("piezo plan --machine a -o json", `"action": "retire"`, `"method": "signatures"`)
	f.wantOutput("piezo check", "RETIRING a ERASES sda (480 GB, serial S1)", "OK: 1 machine (0 install, 0 keep, 0 refuse, 1 retire)")
	f.wantOutput("piezo diff HEAD", "RETIRES: 1 machine", "! ERASES the installed system ! /dev/disk/by-id/S1", "1 to retire (1 ERASING data)")
	f.wantOutput("piezo render --machine a", "retires the machine", "exit 4")
	const live = "piezo live ignition --fleet . --embed=fleet --agent-image example.com/piezo --age-key key.txt"
	f.write(".gitignore", "key.txt\n")
	f.sh("git rm -q --cached key.txt")
	f.wantOutput(live, "RETIRES", "a (machines.csv:2)", "add --yes", "exit 2")
	f.wantOutput(live+" --yes", "RETIRES", `"ignition"`)
	f.want(status.Retire, "")

	f.commit()
	f.wantOutput("piezo diff HEAD", "STILL TO RETIRE: 1 machine")
	f.write("rules/retired.yaml", strings.Replace(retireRule, "{}", "{method: full}", 1))
	f.wantOutput("piezo diff HEAD", "RETIRES: 1 machine", "overwritten with zeros")
	f.write("machines.csv", "hostname,serial,state\na,W1,\nb,W2,retired\n")
	f.wantOutput("piezo diff HEAD", "NO LONGER RETIRED: 1 machine", "RETIRES: 1 machine (erased and powered off at the next boot of the live system) b ! MAY ERASE")
	f.wantOutput("piezo check", "machines.csv:3: warning: this machine will be RETIRED")
}

func TestARefusedRetirementIsAFailure(t *testing.T) {
	f := newInstalledFleet(t)
	f.write("machines.csv", "hostname,serial,state\na,W1,retired\n")
	f.write("rules/retired.yaml", retireRule+"require: {firmware.mode: uefi}\n")
	f.wantOutput("piezo plan --machine a", "KEEP a", "RETIRING it is REFUSED")
	f.wantOutput("piezo check", "retiring is refused", "exit 4")
	f.wantOutput("piezo diff HEAD", "NOW REFUSED", "retiring is refused")
	f.want(status.Refused, "")
}

func TestRetiringHidesNothingThatItCannotErase(t *testing.T) {
	f := newInstalledFleet(t)
	f.write("rules/retired.yaml", "name: retired\nmatch: {system.serial: UNRECORDED}\nretire: {}\n")
	f.wantOutput("piezo diff HEAD", "A RETIRE RULE MAY HAVE CHANGED: retired (rules/retired.yaml:1:1)")

	f.write("rules/retired.yaml", retireRule)
	f.write("machines.csv", "hostname,serial,state\na,W1,retired\n")
	f.facts.Disks[0].Stamp.Machine.Serial = "OLDBOARD"
	f.record("facts/a.json")
	for _, command := range []string{"plan --machine a", "check", "diff HEAD"} {
		f.wantOutput("piezo "+command, "sda (S1) is NOT erased")
	}
	f.wantOutput("piezo status", "NOT erased, and not empty: sda")

	f.write("rules/retired.yaml", "name: retired\nmatch: {vars.state: retired, disks: {match: {serial: LUN}}}\nretire: {}\n")
	f.facts.Source, f.facts.Disks = inspect.SourceBMC, nil
	f.record("facts/a.json")
	f.wantOutput("piezo diff HEAD", "RETIRES: 1 machine")
	f.want(status.Retire, "")
}

func TestDiffShowsAWiderRetirementOfUnknownDisks(t *testing.T) {
	const (
		rule    = "name: retired\nmatch: {vars.state: retired, vars.rack: {not: r2}, system.uuid: 4c4c4544-0051-5810-8037-b4c04f4c3002}\nretire: {}\n"
		rows    = "hostname,serial,state,rack,keep\na,W1,retired,r1,S1\n"
		protect = "name: keep\nmatch: {vars.state: active}\nprotect: [{serial: '{{ .vars.keep }}'}]\n"
	)
	for _, recorded := range []bool{false, true} { // without facts, and with facts from before the install
		for _, c := range []struct{ file, before, want string }{
			{"machines.csv", strings.Replace(rows, "retired", "", 1), "RETIRES: 1 machine"},
			{"machines.csv", strings.Replace(rows, "r1", "r2", 1), "RETIRES: 1 machine"},
			{"machines.csv", strings.Replace(rows, "S1", "S2", 1), "RETIRES: 1 machine"},
			{"rules/retired.yaml", strings.Replace(rule, "{}", "{method: full}", 1), "RETIRES: 1 machine"},
			{"rules/keep.yaml", strings.Replace(protect, "]", ", {rotational: true}]", 1), "RETIRES: 1 machine"},
			{"rules/keep.yaml", protect + "bogus: 1\n", "RETIRES: 1 machine"},
			{"rules/keep.yaml", "# A comment\n" + protect + "labels: {a: b}\n", "HEAD: 1 unchanged"},
		} {
			f := newStatusFleet(t)
			if f.facts.System.UUID = "4c4c4544-0051-5810-8037-b4c04f4c3002"; recorded {
				f.record("facts/a.json")
			}
			now := map[string]string{"machines.csv": rows, "rules/retired.yaml": rule, "rules/keep.yaml": protect}
			for name, text := range now {
				f.write(name, text)
			}
			f.write(c.file, c.before)
			f.commit()
			f.write(c.file, now[c.file])
			f.wantOutput("piezo diff HEAD", c.want)
		}
	}
}

func TestASharedSerialDoesNotNameAMachineToRetire(t *testing.T) {
	const uuid = "4c4c4544-0051-5810-8037-b4c04f4c300"
	f := newStatusFleet(t)
	for _, n := range []string{"1", "2"} {
		f.facts.System.UUID = uuid + n
		f.record("facts/" + n + ".json")
	}
	f.write("rules/retired.yaml", "name: retired\nmatch: {system.serial: W1}\nretire: {}\n")
	f.write("machines.csv", "hostname,uuid\na,"+uuid+"1\nb,"+uuid+"2\n")
	f.wantOutput("piezo check", "does not name one machine", "exit 2")

	f.write("rules/retired.yaml", retireRule)
	f.write("machines.csv", "hostname,serial,uuid,state\na,W1,"+uuid+"1,retired\nb,W1,"+uuid+"2,retired\n")
	f.wantOutput("piezo check", "OK: 2 machines (0 install, 0 keep, 0 refuse, 2 retire)")
}

func TestDiffShowsAReinstallThatAssumedFactsCannotDecide(t *testing.T) {
	const rule = "name: leaf\nmatch: {nics: {match: {lldp.switch: leaf-a}}}\ninstall: {generation: 1}\n"
	f := newStatusFleet(t)
	f.facts.Source = inspect.SourceBMC
	f.record("facts/a.json")
	f.write("rules/leaf.yaml", rule)
	f.commit()
	f.write("rules/leaf.yaml", strings.Replace(rule, "1", "2", 1))
	f.wantOutput("piezo diff HEAD --exit-code", "MAY REINSTALL: 1 machine", "raises the generation to 2 if it matches", "exit 1")
	f.commit()
	f.wantOutput("piezo diff HEAD", "HEAD: 1 unchanged")
}

func TestProtectInAnIncludeWithoutRulesIsReported(t *testing.T) {
	f := newStatusFleet(t)
	f.write("fleet.yaml", "version: 1\nname: test\ninclude: [{source: team}]\n")
	f.write("team/fleet.yaml", "version: 1\nname: team\ndefaults: {protect: [{serial: S1}]}\n")
	f.wantOutput("piezo check", "team/fleet.yaml:3:22: warning: this protect has no effect")
}

func TestStatusOfARetirementFromReports(t *testing.T) {
	f := newInstalledFleet(t)
	f.write("machines.csv", "hostname,serial,state\na,W1,retired\n")
	f.sh("git rm -q facts/a.json")
	f.record("watch/state/0123456789abcdef.facts.json")
	later, earlier := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	for _, c := range []struct {
		seen   time.Time
		report string
		want   status.State
	}{
		{earlier, `"state": "kept"`, status.Retire},
		{later, `"state": "kept"`, status.Refused},
		{earlier, `"state": "kept", "message": "unknown key \"retire\""`, status.Refused},
		{later, `"state": "retired", "erasures": [{"disk": "sda", "serial": "S1", "result": "erased"}]`, status.Retired},
		{later, `"state": "failed", "erasures": [{"disk": "sda", "serial": "S1", "result": "NOT erased"}]`, status.Retire},
		{later, `"state": "retired", "erasures": [{"disk": "sda", "serial": "S2", "result": "erased"}]`, status.Retire},
	} {
		f.write("watch/state/0123456789abcdef.json", fmt.Sprintf(`{"seen": %q, %s}`, c.seen.Format(time.RFC3339), c.report))
		f.want(c.want, "--reports watch")
	}

	f.facts.Disks[0].Content, f.facts.Disks[0].Stamp = inspect.Empty, nil
	f.record("watch/state/0123456789abcdef.facts.json")
	for state, want := range map[string]status.State{"installing": status.Retire, "installed": status.Retire, "retired": status.Retired} {
		f.write("watch/state/0123456789abcdef.json", fmt.Sprintf(`{"seen": %q, "state": %q}`, earlier.Format(time.RFC3339), state))
		f.want(want, "--reports watch")
	}
}

func TestDiffUsesTheCommitAndDigestOfAStamp(t *testing.T) {
	f := newInstalledFleet(t)
	f.sh("sed -i s/hello/welcome/ a.bu")
	f.commit()
	f.write("rules/again.yaml", "name: again\ninstall: {generation: 2}\n")
	f.wantOutput("piezo diff HEAD", "INSTALLED FROM AN EARLIER COMMIT: 1 machine", "- hello + welcome")
	f.sh("rm rules/again.yaml; sed -i s/welcome/hello/ a.bu")
	f.wantOutput("piezo diff HEAD", "CURRENT AGAIN: 1 machine", "Since HEAD: 1 unchanged")
}
