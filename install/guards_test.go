package install

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// guards are conditions in the source, each with the value that breaks it.
var guards = []struct {
	name, file, before, condition string
	broken                        bool
}{
	{"live medium", "rules/disks.go", "case ", "disk.Live", false},
	{"read-only", "rules/disks.go", "case ", "disk.ReadOnly", false},
	{"USB and SAN", "rules/disks.go", "if ", "slices.Contains(guardedTransports, strings.ToLower(disk.Transport))", false},
	{"protect", "rules/disks.go", "&& ", "m.holds(it.subject)", false},
	{"barred disks in a config", "rules/erase.go", "case ", `it.barred != ""`, false},
	{"USB and SAN in a config", "rules/erase.go", "&& ", `it.guarded != ""`, false},
	{"erase: never", "rules/erase.go", "case ", "content == inspect.Empty", true},
	{"erase: coreos", "rules/erase.go", "EraseCoreOS && ", "content == inspect.CoreOS", true},
	{"erase: own", "rules/erase.go", "EraseOwn && ", "d.listed(it.role, disk)", true},
	{"the os disk's erase", "rules/erase.go", "d.MayWrite(disk); ", "err != nil", false},
	{"another fleet's stamp", "rules/stamps.go", "&& ", "f.owns(disk.Stamp)", true},
	{"another machine's stamp", "rules/stamps.go", "&& ", "m.wrote(disk.Stamp)", true},
	{"take_over", "rules/stamps.go", "case ", "slices.Contains(d.Settings.TakeOver, stamp.Fleet)", true},
	{"generation", "rules/stamps.go", "if ", "d.Settings.Generation > stamp.Generation", true},
	{"the config's erase", "install/bind.go", "MayWrite(d.Disk); ", "err != nil", false},
	{"wipe_table", "install/bind.go", "if ", "util.IsTrue(disk.WipeTable)", false},
	{"wipe_filesystem and wipe_volume", "install/volumes.go", "if ", "want.wipe", false},
	{"a changed partition", "install/bind.go", "!", "sameEntry(old, part)", true},
	{"inside a reused LUKS volume", "install/bind.go", "]; ", "beneath != nil", false},
	{"LUKS inside a reused LUKS volume", "install/volumes.go", "]\n\tif ", "wipe", false},
	{"a device among options", "install/volumes.go", "if ", "!reused", false},
	{"formatting a saved partition", "install/bind.go", "true\n\tif ", "s.saved", false},
	{"wiping a saved partition's table", "install/bind.go", "d.slots {\n\t\tif ", "s.saved", false},
	{"kernel names swap", "install/names.go", "|| ", "other == family", false},
	{"a second boot label", "install/work.go", "&& ", "!d.replaced", false},
	{"clearing a second boot label", "install/work.go", "case ", `boot != ""`, false},
	{"mounted", "install/holders.go", "if ", "len(v.Mounts) > 0", false},
	{"holders of kept disks", "install/holders.go", "; ", `kept != ""`, false},
	{"what the config wipes is free", "install/holders.go", "&& !", "d.loses(v)", false},
}

const guardSwitch = `package %s

import "os"

func guard(name string, condition, broken bool) bool {
	if os.Getenv("PIEZO_BREAK") == name {
		return broken
	}
	return condition
}
`

// TestEachGuardIsNeeded builds the property test once, with a switch on every
// guard, and sees it fail with each switch thrown.
func TestEachGuardIsNeeded(t *testing.T) {
	if os.Getenv("PIEZO_GUARDS") == "" {
		t.Skip("make guards runs this")
	}
	root, err := filepath.Abs("..")
	check(t, err)
	sources := map[string]string{}
	for _, g := range guards {
		if sources[g.file] == "" {
			text, err := os.ReadFile(filepath.Join(root, g.file))
			check(t, err)
			sources[g.file] = string(text)
		}
		if n := strings.Count(sources[g.file], g.before+g.condition); n != 1 {
			t.Fatalf("%s has %q %d times; bring the table of guards up to date", g.file, g.before+g.condition, n)
		}
		switched := fmt.Sprintf("%sguard(%q, %s, %v)", g.before, g.name, g.condition, g.broken)
		sources[g.file] = strings.Replace(sources[g.file], g.before+g.condition, switched, 1)
		sources[filepath.Dir(g.file)+"/guard_switch.go"] = fmt.Sprintf(guardSwitch, filepath.Dir(g.file))
	}
	dir, replace := t.TempDir(), map[string]string{}
	for file := range sources {
		replace[filepath.Join(root, file)] = filepath.Join(dir, file)
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	check(t, err)
	sources["overlay.json"] = string(overlay)
	writeFiles(t, dir, sources)
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", dir+"/overlay.json", "-o", dir+"/test").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			cmd := exec.Command(dir+"/test", "-test.run=^TestNoPlanWritesWhereItMayNot$")
			cmd.Env = append(os.Environ(), "PIEZO_BREAK="+g.name)
			out, _ := cmd.CombinedOutput()
			finding := regexp.MustCompile(`seed \d+: .*`).Find(out)
			if finding == nil {
				t.Fatalf("the oracle finds nothing without this guard:\n%s", out)
			}
			t.Logf("%s", finding)
		})
	}
}
