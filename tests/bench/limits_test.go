package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// capped runs its arguments with 512 MiB of memory and 5 s of processor time.
const capped = `ulimit -d 524288 && ulimit -t 5 && exec "$@"`

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// aliases is a mapping's worth of lines that expand to a thousand million values.
func aliases(indent string) string {
	lines := indent + "a0: &a0 lol\n"
	for i := 1; i <= 9; i++ {
		lines += fmt.Sprintf("%sa%d: &a%[2]d [%s]\n", indent, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return lines
}

func inFile(actions string) string {
	return header + files + "    - path: /etc/x\n      contents:\n        inline: |\n          " + actions + "\n"
}

func numbered(lines int, format string) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

// includes is a fleet that includes a folder, which includes another, and so on.
func includes(depth int) map[string]string {
	chain := map[string]string{}
	for i := range depth {
		chain[strings.Repeat("sub/", i)+"fleet.yaml"] = fmt.Sprintf("version: 1\nname: level%d\ninclude: [{source: sub}]\n", i)
	}
	chain[strings.Repeat("sub/", depth)+"fleet.yaml"] = "version: 1\nname: last\n"
	return chain
}

func TestLimitsRefuseQuickly(t *testing.T) {
	const (
		rule     = "rules/x.yaml"
		template = "templates/role.bu"
		facts    = "facts/node-0.json"
		forever  = "{{ range 100000 }}{{ range 100000 }}{{ end }}{{ end }}"
	)
	one := func(name, text string) map[string]string { return map[string]string{name: text} }
	piezo := build(t, piezoPackage)
	for _, c := range []struct {
		name  string
		files map[string]string
		huge  string // a file to extend to 4 GiB
		want  string
	}{
		{name: "huge fleet.yaml", huge: "fleet.yaml", want: `fleet.yaml.*16 MiB`},
		{name: "huge rule", huge: "rules/model-0.yaml", want: `model-0.yaml.*16 MiB`},
		{name: "huge template", huge: template, want: `role.bu.*16 MiB`},
		{name: "huge machines.csv", huge: "machines.csv", want: `machines.csv.*64 MiB`},
		{name: "huge facts", huge: facts, want: `node-0.json.*16 MiB`},
		{name: "huge local file", huge: "templates/blob", want: `16 MiB`, files: map[string]string{
			"templates/blob": "", template: header + files + "    - {path: /etc/x, contents: {local: blob}}\n"}},
		{name: "huge file in a tree", huge: "templates/tree/blob", want: `16 MiB`, files: map[string]string{
			"templates/tree/blob": "", template: header + "storage:\n  trees: [{local: tree}]\n"}},
		{name: "huge base", huge: "base.ign", want: `base.ign.*16 MiB`, files: map[string]string{
			"base.ign": "", rule: "name: x\nbase: base.ign\n"}},
		{name: "huge secret", huge: "templates/s.age", want: `16 MiB`, files: map[string]string{
			"templates/s.age": "", template: inFile(`{{ secret "s.age" }}`)}},

		{name: "nested rule", files: one(rule, "name: x\nvars: {a: "+nested(65)+"}\n"), want: `x.yaml.*64`},
		{name: "endlessly nested rule", files: one(rule, "name: x\nvars: {a: "+nested(1_000_000)+"}\n"), want: `x.yaml.*64`},
		{name: "nested template", files: one(template, header+"storage: "+nested(1_000_000)+"\n"), want: `role.bu.*64`},
		{name: "nested facts", files: one(facts, `{"version": 1, "disks": `+nested(1_000_000)+"}\n"), want: `node-0.json.*64`},
		{name: "aliases in a rule", files: one(rule, "name: x\nvars:\n"+aliases("  ")), want: `x.yaml.*16 MiB`},
		{name: "aliases in a template", files: one(template, header+aliases("")), want: `role.bu.*16 MiB`},
		{name: "alias of itself", files: one(rule, "name: x\nvars: &a {a: *a}\n"), want: `x.yaml.*its own anchor`},

		{name: "template without end", files: one(template, inFile(forever)), want: `role.bu.*(million|1,?000,?000) steps`},
		{name: "setting without end", files: one(rule, "name: x\nlabels: {a: \"a"+forever+"\"}\n"), want: `x.yaml.*(million|1,?000,?000) steps`},
		{name: "15 MB of actions", files: one(template, inFile(strings.Repeat("{{1}}", 3<<20))), want: `role.bu.*1 MiB`},
		{name: "template that floods", want: `role.bu.*16 MiB`,
			files: one(template, inFile("{{ range 100000 }}"+strings.Repeat("x", 10_000)+"{{ end }}"))},
		{name: "value that doubles", want: `role.bu.*16 MiB`,
			files: one(template, inFile(`{{ $s := "xx" }}{{ range 60 }}{{ $s = printf "%s%s" $s $s }}{{ end }}{{ $s }}`))},
		{name: "template that calls itself", want: `role.bu.*(steps|deep)`,
			files: one(template, inFile(`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`))},

		{name: "settings without end together", want: `x.yaml.*million steps.*together`,
			files: one(rule, "name: x\nvars:\n"+numbered(3000, `  v%d: "a{{ range 900000 }}{{ end }}"`))},
		{name: "settings that flood together", want: `x.yaml.*16 MiB.*together`,
			files: one(rule, "name: x\nvars:\n"+numbered(400, `  v%d: '{{ printf "%%01000000d" 1 }}'`))},
		{name: "a million keys", files: one(rule, "name: x\nvars:\n"+numbered(1_000_001, " k%d: 1")), want: `x.yaml.*million keys`},
		{name: "one large regular expression", want: `x.yaml.*limit of 500,000`,
			files: one(rule, `{name: x, match: {system.serial: {regex: "`+strings.Repeat("[a-z]{1000}", 3000)+`"}}}`)},
		{name: "many large regular expressions", want: `x.yaml.*limit of 500,000`,
			files: one(rule, numbered(1000, `- {name: r%d, match: {system.sku: {regex: "[a-z]{1000}"}}}`))},
		{name: "a row without end", files: one("machines.csv", "serial,a\n"+strings.Repeat(",", 60<<20)), want: `machines.csv:2.*100,000 separators`},
		{name: "disks without end", files: one(facts, `{"version": 1, "disks": [`+strings.Repeat("{},", 5<<20)+"{}]}"), want: `node-0.json.*million`},
		{name: "too many disks", files: one(facts, `{"version": 1, "disks": [`+strings.Repeat("{},", 10_000)+"{}]}"), want: `node-0.json.*10000 entries`},

		{name: "includes too deep", files: includes(9), want: `fleet.yaml.*limit of 8`},
		{name: "includes in a circle", want: `fleet.yaml.*(circle|cycle|itself)`, files: map[string]string{
			"fleet.yaml":     "version: 1\nname: a\ninclude: [{source: sub}]\n",
			"sub/fleet.yaml": "version: 1\nname: b\ninclude: [{source: ..}]\n"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := newFleet(t, 1, 1, 1)
			for name, content := range c.files {
				write(t, dir, name, text(content))
			}
			if c.huge != "" {
				must(t, os.Truncate(filepath.Join(dir, c.huge), 4<<30))
			}
			for _, command := range [][]string{{"check"}, {"plan", "--facts", facts}} {
				r := measure(t, dir, append([]string{"sh", "-c", capped, "sh", piezo}, command...)...)
				unwrapped := strings.Join(strings.Fields(r.output), " ")
				// Go's runtime also exits 2 when it runs out of memory.
				if r.code != 2 || strings.Contains(r.output, "goroutine ") || !regexp.MustCompile(c.want).MatchString(unwrapped) {
					t.Fatalf("%s: want exit code 2 and %q, got %d and\n%.1000s", command[0], c.want, r.code, r.output)
				}
			}
		})
	}

	t.Run("a sound fleet fits under the caps", func(t *testing.T) {
		dir := newFleet(t, 20, 20, 2)
		// Twenty ways into each of eight includes make 25 thousand million to the last.
		for name, content := range includes(8) {
			write(t, dir, name, text(strings.Replace(content, "{source: sub}", strings.Repeat("{source: sub, allow: erase},", 20), 1)))
		}
		if r := measure(t, dir, "sh", "-c", capped, "sh", piezo, "check"); r.code != 0 {
			t.Errorf("exit code %d\n%.1000s", r.code, r.output)
		}
	})
}
