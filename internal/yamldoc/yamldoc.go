// Package yamldoc reads YAML as people save it, within piezo's limits. Start with [Parse].
package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/piezo/internal/problem"
)

// MaxSize is the limit on a file, and on a YAML file with its aliases expanded.
const MaxSize = 16 << 20

const (
	maxDepth = 64
	// A parsed item takes a hundred times the two bytes that can spell it.
	maxItems = 1_000_000
)

// ErrTooLarge is the error for a file past MaxSize.
var ErrTooLarge = errors.New("the file is larger than the limit of 16 MiB; make it smaller")

// ReadFile reads a regular file of at most MaxSize bytes.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file; name a file")
	case info.Size() > MaxSize:
		return nil, ErrTooLarge
	}
	return os.ReadFile(path)
}

// Text gives UTF-8 with plain line ends, for UTF-8 or UTF-16 with a byte order mark too.
func Text(data []byte) []byte {
	if utf8.Valid(data) && !bytes.ContainsAny(data, "\r\ufeff") {
		return data // spares two copies of a large machines.csv
	}
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = text
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// Parse returns the root node of each document that is not empty. No node is an
// alias, and merge keys are applied; an anchored node is shared, so treat nodes
// as read-only. On any problem there are no documents. The name is for messages.
func Parse(name string, data []byte) ([]*yaml.Node, problem.List) {
	r := resolver{file: name}
	if len(data) > MaxSize {
		r.problems.Add(problem.Invalid, problem.Pos{File: name}, "%v", ErrTooLarge)
		return nil, r.problems
	}
	data = Text(data)
	if bytes.Count(data, []byte(","))+bytes.Count(data, []byte("- "))+bytes.Count(data, []byte("-\n")) > maxItems {
		r.problems.Add(problem.Invalid, problem.Pos{File: name}, "the YAML has more than the limit of a million list items and commas; split it")
		return nil, r.problems
	}
	docs, err := decode(data)
	if err != nil {
		return nil, problem.List{syntaxProblem(name, data, err)}
	}
	for _, doc := range docs {
		r.resolve(doc, 1)
	}
	if len(r.problems) > 0 {
		return nil, r.problems
	}
	return docs, nil
}

// Pos is a node's place in the named file.
func Pos(name string, n *yaml.Node) problem.Pos {
	return problem.Pos{File: name, Line: n.Line, Column: n.Column}
}

// Get returns the value that a mapping has for the key, or nil. The node may be nil.
func Get(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

func decode(data []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; root.Tag != "!!null" {
			docs = append(docs, root)
		}
	}
}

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
		hint = `check the indentation, and quote a value that holds ": "`
	}
	return problem.New(problem.Invalid, pos, "invalid YAML: %s; %s", cause, hint)
}

// faultyLine finds the first line with which the text fails for this cause. The
// library names the start of the enclosing block, the line before, or no line at all.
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
