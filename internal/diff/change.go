package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"example.com/piezo/internal/expand"
	"example.com/piezo/rules"
)

// A Change is what happens to one setting, role, keyfile or entry of the config.
type Change struct {
	Item string `json:"item"`
	Kind string `json:"kind"` // added, removed or changed
	// Diff has lines that start with "-", "+" or, for context, a space.
	Diff string `json:"diff"`
}

const contextLines = 2

func compare(before, after description) []Change {
	items := maps.Clone(before)
	maps.Copy(items, after)
	var changes []Change
	for item := range items {
		old, was := before[item]
		now, is := after[item]
		change := Change{Item: item, Kind: "changed"}
		switch {
		case !was:
			change.Kind = "added"
		case !is:
			change.Kind = "removed"
		case old == now:
			continue
		}
		change.Diff = lines(old, now)
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(rank(a.Item), rank(b.Item)), cmp.Compare(a.Item, b.Item))
	})
	return changes
}

// rank puts first what is hardest to undo.
func rank(item string) int {
	first := []string{"install.generation", "disk role", "partitions of", "filesystem", "hostname", "port role", "network", "install."}
	if i := slices.IndexFunc(first, func(prefix string) bool { return strings.HasPrefix(item, prefix) }); i >= 0 {
		return i
	}
	return len(first)
}

func lines(before, after string) string {
	// The edits are made from this very text, so they cannot fail to apply.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), contextLines)
	marks := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	var text strings.Builder
	for i, hunk := range unified.Hunks {
		if i > 0 {
			text.WriteString(" ...\n")
		}
		for _, line := range hunk.Lines {
			text.WriteString(marks[line.Kind] + strings.TrimSuffix(line.Content, "\n") + "\n")
		}
	}
	return text.String()
}

// A particular is a value that is one machine's own, and the name that stands for it.
type particular struct{ value, name string }

// particulars lists the machine's own values that the change leaves as they
// are, longest first. One that changes stays in sight: it is the change.
func particulars(before, after *rules.Decision) []particular {
	var list []particular
	add := func(name, value string) {
		if value != "" {
			list = append(list, particular{value, "<" + name + ">"})
		}
	}
	if before.Hostname == after.Hostname {
		add("hostname", after.Hostname)
	}
	system := after.Facts.System
	for _, id := range []particular{
		{system.Serial, "serial"}, {system.BoardSerial, "board_serial"}, {system.ChassisSerial, "chassis_serial"},
		{system.UUID, "uuid"}, {system.AssetTag, "asset_tag"},
	} {
		add(id.name, id.value)
		add(id.name, strings.ToLower(id.value))
		add(id.name, strings.ToUpper(id.value))
	}
	for i, disk := range after.Facts.Disks {
		add(fmt.Sprintf("disk %d", i+1), diskID(disk))
	}
	for i, nic := range after.Facts.NICs {
		add(fmt.Sprintf("mac %d", i+1), nic.MAC)
		add(fmt.Sprintf("mac %d", i+1), strings.ToUpper(nic.MAC))
	}
	old, now := vars(before), vars(after)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if old[name] == now[name] {
			add("vars."+name, now[name])
		}
	}
	slices.SortStableFunc(list, func(a, b particular) int { return len(b.value) - len(a.value) })
	return list
}

// vars returns those of a machine's variables that are plain values, as text.
func vars(d *rules.Decision) map[string]string {
	all, _ := d.Data["vars"].(expand.Data)
	plain := map[string]string{}
	for name, value := range all {
		switch value.(type) {
		case string, int64, uint64:
			plain[name] = fmt.Sprint(value)
		}
	}
	return plain
}

// generalise puts names in place of a machine's own values, where those are whole words.
func generalise(text string, own []particular) string {
	own = slices.DeleteFunc(slices.Clone(own), func(p particular) bool { return !strings.Contains(text, p.value) })
	if len(own) == 0 {
		return text
	}
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for i := 0; i < len(text); {
		found := slices.IndexFunc(own, func(p particular) bool {
			rest, ok := strings.CutPrefix(text[i:], p.value)
			return ok && !inWord(utf8.DecodeLastRuneInString(text[:i])) && !inWord(utf8.DecodeRuneInString(rest))
		})
		if found < 0 {
			out.WriteByte(text[i])
			i++
			continue
		}
		out.WriteString(own[found].name)
		i += len(own[found].value)
	}
	return out.String()
}
