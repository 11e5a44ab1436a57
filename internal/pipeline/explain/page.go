package explain

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

// consoleWidth is the usual width of a serial console.
const consoleWidth = 80

// A Page collects text that any console can show: printable ASCII, no wider than consoleWidth.
type Page struct{ strings.Builder }

// Line adds text after a label, and indents further lines to the end of the label.
func (p *Page) Line(label, text string) {
	label = toASCII(label)
	p.wrap(label, strings.Repeat(" ", len(label)), text)
}

// Paragraph adds text whose further lines are indented.
func (p *Page) Paragraph(format string, args ...any) {
	p.wrap("", "    ", fmt.Sprintf(format, args...))
}

// Unwrapped adds a line that may be too wide, because editors and grep want it whole.
func (p *Page) Unwrapped(text string) { p.WriteString(toASCII(text) + "\n") }

// Heading starts a section after an empty line.
func (p *Page) Heading(format string, args ...any) {
	p.Gap()
	p.Paragraph(format, args...)
}

// Gap adds an empty line, except at the top.
func (p *Page) Gap() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

func (p *Page) wrap(first, rest, text string) {
	margin, text := first, toASCII(text)
	for {
		room := consoleWidth - len(margin)
		line, _, _ := strings.Cut(wordwrap.WrapString(text[:min(len(text), 2*consoleWidth)], uint(room)), "\n")
		line = line[:min(len(line), room)] // one word, such as a path, may be too long by itself
		p.WriteString(strings.TrimRight(margin+line, " ") + "\n")
		margin, text = rest, strings.TrimLeft(text[len(line):], " ")
		if text == "" {
			return
		}
	}
}

// An entry is a name and the lines that are printed beside it.
type entry struct {
	Name  string
	Lines []string
}

// entries adds a list in two columns. A long name takes a line of its own.
func (p *Page) entries(rows []entry) {
	const widest = 22
	width := 6
	for _, row := range rows {
		if n := len(toASCII(row.Name)); n <= widest {
			width = max(width, n)
		}
	}
	for _, row := range rows {
		name := toASCII(row.Name)
		if len(name) > width || len(row.Lines) == 0 {
			p.wrap("  ", "    ", name)
			name = ""
		}
		for _, line := range row.Lines {
			p.Line(fmt.Sprintf("  %-*s  ", width, name), line)
			name = ""
		}
	}
}

// Table adds columns, of which the last wraps. A cell too wide for its column
// pushes the others along.
func (p *Page) Table(rows [][]string) {
	const widest, least = 24, 12
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], min(len(toASCII(row[i])), widest))
		}
	}
	for _, row := range rows {
		label := ""
		for i, width := range widths {
			label += fmt.Sprintf("%-*s  ", width, cmp.Or(toASCII(row[i]), "-"))
		}
		if len(label) > consoleWidth-least {
			p.Paragraph("%s", label+row[last])
		} else {
			p.Line(label, cmp.Or(row[last], "-"))
		}
	}
}

// toASCII escapes characters that a console could show wrongly or treat as commands.
func toASCII(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case r >= ' ' && r <= '~':
			out.WriteRune(r)
		case r == '\n' || r == '\t':
			out.WriteByte(' ')
		case r == '…':
			out.WriteString("...")
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
