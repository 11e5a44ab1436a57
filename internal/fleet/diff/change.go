package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/piezo/install"
)

// A Change is what happens to one setting, role, keyfile or entry of the config.
type Change struct {
	Item string `json:"item"`
	Kind string `json:"kind"` // added, removed or changed
	// Diff has lines that start with "-", "+" or, for context, a space.
	Diff string `json:"diff"`
}

const contextLines = 2

// ChangesSince lists what differs between the config of a machine's plan and the
// config that it had at a commit. It is empty if either is unknown.
func (s Side) ChangesSince(commit string, now *install.Plan) []Change {
	old := s.planAt(commit, now.Decision.Facts)
	if old == nil || now.Config == nil {
		return nil
	}
	return new(comparison).changes(old, now)
}

// changes compares two plans that both have a config.
func (c *comparison) changes(old, now *install.Plan) []Change {
	settings := compare(describeSettings(old, now.Decision.Disks), describeSettings(now, old.Decision.Disks))
	return sortChanges(append(settings, c.configs.compare(old.Config.Ignition, now.Config.Ignition)...))
}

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
		change.Diff = lineDiff(old, now)
		changes = append(changes, change)
	}
	return sortChanges(changes)
}

func sortChanges(changes []Change) []Change {
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(itemOrder(a.Item), itemOrder(b.Item)), cmp.Compare(a.Item, b.Item))
	})
	return changes
}

// itemOrder sorts the changes that are hardest to undo first.
func itemOrder(item string) int {
	first := []string{"install.generation", "disk role", "partitions of", "filesystem", "hostname", "port role", "network", "install."}
	if i := slices.IndexFunc(first, func(prefix string) bool { return strings.HasPrefix(item, prefix) }); i >= 0 {
		return i
	}
	return len(first)
}

func lineDiff(before, after string) string {
	// The edits are made from the same text, so they always apply.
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
