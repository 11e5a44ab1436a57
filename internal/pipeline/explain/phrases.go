package explain

import (
	"fmt"
	"slices"
	"strings"
)

// Count gives a number with its noun: "1 disk", "2 disks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List lists at most limit names, and counts the others.
func List(names []string, limit int) string {
	if len(names) <= limit+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

func nonEmpty(parts ...string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" })
}

// join puts sep between those parts that are not empty.
func join(sep string, parts ...string) string { return strings.Join(nonEmpty(parts...), sep) }

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func prefixed(prefix, text string) string { return textIf(text != "", prefix+text) }
