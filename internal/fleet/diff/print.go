package diff

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
)

var wording = map[Effect]struct{ title, meaning, summary string }{
	Retire:       {"Retires", "erased and powered off at the next boot of the live system", "to retire"},
	Reinstall:    {"Reinstalls", "erased and installed again at the next boot of the live system", "to reinstall"},
	MayReinstall: {"May reinstall", "if it runs a lower generation, it is erased and reinstalled at the next boot", "may reinstall"},
	Install:      {"Now installs", "refused before, installed at the next boot of the live system", "to install"},
	Refuse:       {"Now refused", "stays as it is, because installing or retiring it would be refused", "now refused"},
	Wait:         {"Waits for a reinstall", "nothing happens until the generation is raised", "waiting for a reinstall"},
	Added:        {"Added", "new in the fleet; this is the plan for its facts", "added"},
	Removed:      {"Removed", "no longer in the fleet, and not reinstalled by this change", "removed"},
}

// Text formats the report for a terminal.
func (r *Report) Text() string {
	var p explain.Page
	for _, note := range r.Notes {
		p.Heading("%s", note.Text)
		p.WriteString(note.details())
	}
	for _, g := range r.Groups {
		words := wording[g.Effect]
		p.Heading("%s: %s", strings.ToUpper(words.title), explain.Count(len(g.Machines), "machine"))
		p.Line("  ", "("+words.meaning+")")
		p.Line("  ", strings.Join(g.names(), ", "))
		if details := g.details(); details != "" {
			p.Gap()
			p.WriteString(details) // not wrapped, so that a file's lines stay its lines
		}
	}
	p.Heading("Since %s: %s.", r.Revision, r.summary())
	return p.String()
}

// GitHub refuses a comment of more than 65,536 characters.
const (
	commentBytes = 60_000
	groupBytes   = 12_000
	groupNames   = 50
)

// Markdown formats the report as a comment on a pull request. All text from
// the fleet is inside code fences, so it cannot add formatting or mention a user.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "## piezo diff\n\n**%s.**\n", r.summary())
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "\n%s\n", note.Text)
		if details := note.details(); details != "" {
			out.WriteString("\n" + fenced("diff", details))
		}
	}
	for i, g := range r.Groups {
		words := wording[g.Effect]
		var names explain.Page
		names.Line("", explain.List(g.names(), groupNames))
		section := fmt.Sprintf("\n### %s: %s\n\n%s.\n\n%s", words.title, explain.Count(len(g.Machines), "machine"),
			strings.ToUpper(words.meaning[:1])+words.meaning[1:], fenced("text", names.String()))
		if details := g.details(); details != "" {
			section += "\n" + fenced("diff", details)
		}
		if out.Len()+len(section) > commentBytes {
			fmt.Fprintf(&out, "\n%s left out because the comment would be too long. Run `piezo diff` to see everything.\n", explain.Count(len(r.Groups)-i, "more group"))
			break
		}
		out.WriteString(section)
	}
	return out.String()
}

var backticks = regexp.MustCompile("`{3,}")

func fenced(language, text string) string {
	if len(text) > groupBytes {
		text = strings.ToValidUTF8(text[:groupBytes], "") + "\n(shortened; run \"piezo diff\" to see everything)\n"
	}
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	return fence + language + "\n" + text + fence + "\n"
}

func (r *Report) summary() string {
	counts, erasing := map[Effect]int{}, map[Effect]int{}
	for _, g := range r.Groups {
		counts[g.Effect] += len(g.Machines)
		if g.Erases {
			erasing[g.Effect] += len(g.Machines)
		}
	}
	var parts []string
	for _, effect := range effects {
		part := fmt.Sprint(counts[effect], " ", wording[effect].summary)
		if erasing[effect] > 0 {
			part += fmt.Sprintf(" (%d ERASING data)", erasing[effect])
		}
		if counts[effect] > 0 {
			parts = append(parts, part)
		}
	}
	return strings.Join(append(parts, fmt.Sprint(r.Unchanged, " unchanged")), ", ")
}

func (g Group) names() []string {
	names := make([]string, len(g.Machines))
	for i, m := range g.Machines {
		names[i] = m.name()
	}
	return names
}

func (m Machine) name() string {
	if m.Sample {
		return cmp.Or(m.Hostname, m.Row) + " (sample)"
	}
	return cmp.Or(m.Hostname, inventory.Name(m.File), m.Row)
}

func problemLines(problems problem.List) string {
	var out strings.Builder
	for _, one := range problems {
		out.WriteString("! " + escapeInvisible(one.Error()) + "\n")
	}
	return out.String()
}

func (g Group) details() string {
	var out strings.Builder
	if g.Effect == Wait && g.writes != "" {
		out.WriteString("! Its next install (or its first, if it is not installed yet) now does this:\n")
	}
	out.WriteString(g.writes + problemLines(g.Problems))
	for _, c := range g.Changes {
		fmt.Fprintf(&out, "@@ %s (%s) @@\n", escapeInvisible(c.Item), c.Kind)
		for line := range strings.Lines(c.Diff) {
			out.WriteString(escapeInvisible(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	return out.String()
}

// escapeInvisible escapes characters that could hide or reorder text in a review.
func escapeInvisible(line string) string {
	invisible := func(r rune) bool { return !unicode.IsPrint(r) && r != '\t' }
	if utf8.ValidString(line) && !strings.ContainsFunc(line, invisible) {
		return line
	}
	var out strings.Builder
	for _, r := range line {
		if !invisible(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
