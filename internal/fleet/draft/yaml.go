package draft

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Quoted is text that is always written in quotes, so that no YAML reader takes
// a serial or a MAC for a number.
type Quoted string

// MarshalYAML implements [yaml.Marshaler].
func (q Quoted) MarshalYAML() (any, error) { return Quote(string(q)), nil }

// Quote is a scalar in quotes.
func Quote(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

// Word is a scalar written as it is: a key, a number or a boolean of piezo's own.
func Word(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

var (
	plainText = regexp.MustCompile(`^[A-Za-z/][\w./@=+-]*$`)
	keyword   = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// Text is a scalar in the most readable style that keeps it the same text.
func Text(text string) *yaml.Node {
	n := Quote(text)
	switch {
	case plainText.MatchString(text) && !keyword.MatchString(text):
		n.Style = 0
	case strings.IndexByte(text, '\n') > 0 && text[0] != ' ' && text[0] != '\t' && !strings.ContainsAny(text, "\r\u0085\u2028\u2029"):
		n.Style = yaml.LiteralStyle
	}
	return n
}

// Map is a mapping of one key.
func Map(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{Text(key), value}}
}

// List is a sequence.
func List(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

// YAML writes a node or a struct of this package, which cannot fail.
func YAML(doc any) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(doc); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// Literal escapes text so that a template outputs it unchanged, in any YAML quoting.
func Literal(text string) string { return strings.ReplaceAll(text, "{{", "{{`{{`}}") }

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Glob is a pattern that matches just the text.
func Glob(text string) string {
	if strings.IndexAny(text, "<>=!") == 0 { // or it would read as a comparison
		return `\` + globEscapes.Replace(text)
	}
	return globEscapes.Replace(text)
}

var lineBreak = regexp.MustCompile(`[^\pL\pN\pP\pS ]+`)

// Comment is one line of comment, whatever the text holds.
func Comment(text string) string { return "# " + lineBreak.ReplaceAllString(text, " ") + "\n" }

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name reduces text to letters and digits joined by sep, to name a file, rule or column.
func Name(text, sep string) string {
	name := notInName.ReplaceAllString(strings.ToLower(text), sep)
	return strings.Trim(name[:min(len(name), 48)], sep)
}

// Unique adds a number to a name if the name is taken.
func Unique(name, sep string, taken func(string) bool) string {
	for i, base := 2, name; taken(name); i++ {
		name = base + sep + strconv.Itoa(i)
	}
	return name
}
