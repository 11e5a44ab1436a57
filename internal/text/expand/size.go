package expand

import (
	"slices"
	"strings"
)

// The standard parser needs about 100 bytes of memory for each byte of code, recurses
// for each block, and searches all variables for each use of one. So a template is
// measured before it is parsed.
const (
	maxCode          = 1 << 20 // bytes in actions, without strings and comments
	maxBlocks        = 50_000
	maxVariableSteps = 100_000_000 // declarations times uses
)

// checkSize refuses a template that would be too costly to parse.
func checkSize(text string) error {
	var code, blocks, declarations, uses int
	for i, inAction := 0, false; i < len(text); i++ {
		rest := text[i:]
		switch {
		case !inAction:
			start := strings.Index(rest, "{{")
			if start < 0 {
				return nil
			}
			if i, inAction = i+start, true; startsBlock(rest[start+2:]) {
				blocks++
			}
		case strings.HasPrefix(rest, "}}"):
			inAction = false
			code++
		case strings.HasPrefix(rest, "/*"):
			i += lengthThrough(rest, 2, "*/") - 1
		case rest[0] == '`':
			i += lengthThrough(rest, 1, "`") - 1
		case rest[0] == '"' || rest[0] == '\'':
			for i++; i < len(text) && text[i] != rest[0]; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case rest[0] == '$':
			uses++
		case rest[0] == ':':
			declarations++
		}
		switch code++; {
		case blocks > maxBlocks:
			return errorAt(text, min(i, len(text)), "the template has more than the limit of %d blocks; split it", maxBlocks)
		case code > maxCode:
			return errorAt(text, min(i, len(text)), "the template's actions exceed the limit of 1 MiB; use range instead of repeating them")
		case declarations*uses > maxVariableSteps:
			return errorAt(text, min(i, len(text)), "the template exceeds the limit on variables, with %d declarations and %d uses; split it", declarations, uses)
		}
	}
	return nil
}

func startsBlock(action string) bool {
	action = strings.TrimLeft(action, "- \t\r\n")
	return slices.ContainsFunc([]string{"if", "else", "range", "with", "block"}, func(keyword string) bool { return strings.HasPrefix(action, keyword) })
}

// lengthThrough returns the length of text up to and including the first end after skip bytes.
func lengthThrough(text string, skip int, end string) int {
	if i := strings.Index(text[skip:], end); i >= 0 {
		return skip + i + len(end)
	}
	return len(text)
}
