package yamldoc

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/piezo/internal/text/problem"
)

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func splitError(err error) (line int, cause string) {
	m := syntaxError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(m[1])
	return line, m[2]
}

func syntaxProblem(name string, data []byte, err error) problem.Problem {
	line, cause := splitError(err)
	lines := bytes.SplitAfter(data, []byte("\n"))
	line = faultyLine(lines, line, cause)
	pos := problem.Pos{File: name, Line: line}
	text := string(lines[line-1])
	noBreakSpace := slices.IndexFunc(lines, func(l []byte) bool { return bytes.ContainsRune(l, '\u00a0') })
	hint := "check the indentation, quotes and brackets here"
	switch {
	case strings.Contains(cause, "max depth"):
		return problem.New(problem.Invalid, pos, tooDeep)
	case strings.Contains(cause, "UTF-8"):
		pos.Line = 1 + slices.IndexFunc(lines, func(l []byte) bool { return !utf8.Valid(l) })
		hint = "save the file as UTF-8"
	case strings.HasPrefix(text, "```"):
		hint = "remove the Markdown fence"
	case noBreakSpace >= 0 && noBreakSpace < line && noBreakSpace >= line-2:
		pos.Line, hint = noBreakSpace+1, "replace the no-break space on this line with a plain one"
	case strings.HasPrefix(strings.TrimLeft(text, " "), "\t"):
		hint = "indent with spaces, not tabs"
	case strings.Contains(text, "{{"), strings.Contains(text, ": >"), strings.Contains(text, ": *"),
		strings.Contains(cause, "cannot start any token"):
		hint = "put the value in quotes"
	case strings.Contains(cause, "mapping values"):
		hint = `check the indentation, and quote a value that contains ": "`
	}
	return problem.New(problem.Invalid, pos, "invalid YAML: %s; %s", cause, hint)
}

// faultyLine finds the line that causes the error, by parsing ever shorter prefixes.
// The library reports the start of the enclosing block, the line before, or no line at all.
func faultyLine(lines [][]byte, reported int, cause string) int {
	low, high := min(max(reported, 1), len(lines)), len(lines)
	for budget := 2 << 20; low < high; {
		middle := (low + high) / 2
		head := bytes.Join(lines[:middle], nil)
		if budget -= len(head); budget < 0 {
			break
		}
		if _, err := decode(head); err != nil && strings.HasSuffix(err.Error(), cause) && sameLine(err, reported) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func sameLine(err error, reported int) bool {
	line, _ := splitError(err)
	return line == reported
}
