package yamldoc

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

func flat(n *yaml.Node) string {
	if n.Kind == yaml.ScalarNode {
		return fmt.Sprintf("%q", n.Value)
	}
	var items []string
	for _, child := range n.Content {
		items = append(items, flat(child))
	}
	return "(" + strings.Join(items, " ") + ")"
}

func TestSavedFormsAgree(t *testing.T) {
	const clean = "a: é\nb: |\n  x\n  y\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16, "---\n# nothing\n---\n" + clean + "---\n"} {
		docs, problems := Parse("f", []byte(text))
		if len(docs) != 1 || flat(docs[0]) != `("a" "é" "b" "x\ny\n")` {
			t.Errorf("%q gave %v, %v", text, docs, problems)
		}
	}
}

func TestAliasesAndMerges(t *testing.T) {
	docs, problems := Parse("f", []byte("x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {<<: [*x, *y], a: 3}\nw: *y\n"))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	if got := flat(Get(docs[0], "z")) + flat(Get(docs[0], "w")); got != `("a" "3" "b" "1" "c" "2")("b" "2" "c" "2")` {
		t.Error(got)
	}
}

func TestProblems(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	chain := "a0: &a0 [x]\n"
	for i := 1; i < 70; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for _, c := range []struct{ text, place, says string }{
		{"a: 1\nb:\n  c: 1\n  d: 1\n e: 1\n", "f:5", "invalid YAML"},
		{"a:\n  - 1\n  - 2\n  b: 1\nc: 1\n", "f:4", "invalid YAML"},
		{"a:\u00a01\nb: 1\n", "f:1", "no-break space"},
		{"```yaml\na: 1\n```\n", "f:1", "Markdown"},
		{"a: b: c\n", "f:1", "quote a value"},
		{"a: 1\nb:\n\tc: 1\n", "f:3", "tabs"},
		{"a: 1\nb: \"open\nc: 1\nd: 1\n", "f:2", "invalid YAML"},
		{"a: 1\nb: [1, 2\nc: 1\nd: 1\n", "f:2", "invalid YAML"},
		{"a: [1,\n 2]\nb: *nothing\nc: 1\n", "f:3", "unknown anchor"},
		{"a: 1\nsize: >= 4TB\n", "f:2", "in quotes"},
		{"a: 1\nb: \xe9\nc: 1\n", "f:2", "UTF-8"},
		{"a: 1\nb: {{ .x }}\n", "f:2:5", "in quotes"},
		{"a: 1\nb: 1\na: 2\n", "f:3:1", "already given on line 1"},
		{"a: &a [*a]\n", "f:1:8", "its own anchor"},
		{"<<: 1\n", "f:1:5", "only maps"},
		{bomb, "f:6", "a million items"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 16) + "]", "f:2", "limit of 16 MiB"},
		{"[" + strings.Repeat("x,", 4<<20) + "]", "f", "a million keys, list items"},
		{chain, "f:64", "limit of 64"},
		{strings.Repeat("[", 65) + strings.Repeat("]", 65), "f:1:65", "limit of 64"},
		{strings.Repeat("[", 1<<20), "f:1", "limit of 64"},
		{strings.Repeat("#", MaxSize+1), "f", "limit of 16 MiB"},
	} {
		docs, problems := Parse("f", []byte(c.text))
		if got := problems.Error(); docs != nil || !strings.HasPrefix(got, c.place+":") || !strings.Contains(got, c.says) {
			t.Errorf("%.60q\ngave %s\nwant %s: %s", c.text, got, c.place, c.says)
		}
	}
	if _, problems := Parse("f", []byte(strings.Repeat("[", 64)+"x"+strings.Repeat("]", 64))); len(problems) > 0 {
		t.Errorf("64 levels: %v", problems)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("x: &x {a: [1, 2]}\ny: {<<: *x, b: *x}\n---\n- |\n  z\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, _ := Parse("f", data)
		for len(docs) > 0 {
			if docs[0].Kind == yaml.AliasNode {
				t.Fatal("an alias is left")
			}
			docs = append(docs[1:], docs[0].Content...)
		}
	})
}
