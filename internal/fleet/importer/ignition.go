package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	butane "github.com/coreos/butane/config"
	"github.com/coreos/butane/config/common"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/ignspec"
	"example.com/piezo/internal/text/inline"
	"example.com/piezo/internal/text/problem"
)

// butaneVersions maps an Ignition spec to the fcos version that yields it.
var butaneVersions = map[string]string{
	"3.0.0": "1.0.0", "3.1.0": "1.1.0", "3.2.0": "1.3.0", "3.3.0": "1.4.0", "3.4.0": "1.5.0", "3.5.0": "1.6.0",
	ignspec.Newest: "1.7.0",
}

// maxDecoded keeps a template below the size that a fleet may hold. Contents
// past it stay URLs.
const maxDecoded = 8 << 20

// toButane turns an Ignition config into a template that renders to the same config.
func toButane(name string, raw []byte) ([]byte, problem.List) {
	var problems problem.List
	file := problem.Pos{File: name}
	spec, _, _ := util.GetConfigVersion(raw)
	version, ok := butaneVersions[spec.String()]
	if !ok {
		problems.Add(problem.Invalid, file, "ignition.version is not one of 3.0.0 to %s; convert the config to one of these", ignspec.Newest)
		return nil, problems
	}
	config, findings, err := ignspec.Parse(raw, spec.String())
	for _, entry := range findings.Entries {
		pos := file
		if start := entry.Marker.StartP; start != nil {
			pos.Line, pos.Column = int(start.Line), int(start.Column)
		}
		if entry.Kind == report.Error {
			problems.Add(problem.Invalid, pos, "%s: %s", entry.Context, entry.Message)
		} else if strings.HasPrefix(strings.ToLower(entry.Message), "unused key") { // Butane repeats the other warnings.
			problems.Add(problem.Advice, pos, "%s is not in spec %s, so Ignition ignores it and it is not imported", entry.Context, spec)
		}
	}
	if err != nil {
		if !problems.Fatal() {
			problems.Add(problem.Invalid, file, "%v", err)
		}
		return nil, problems
	}

	config.Ignition.Version = ""
	d := &butaneWriter{budget: maxDecoded}
	doc := draft.Map("variant", draft.Word("fcos"))
	doc.Content = append(append(doc.Content, draft.Word("version"), draft.Word(version)), d.convert(config).Content...)
	text := bytes.ReplaceAll(draft.YAML(doc), []byte(d.space), []byte(" "))

	for _, entry := range butaneFindings(text, spec.String()) {
		problems.Add(problem.Advice, file, "Butane reports a problem at %s: %s; correct the template, or use the original file as the rule's base", entry.Context, entry.Message)
	}
	if slices.ContainsFunc(config.Ignition.Config.Merge, func(r types.Resource) bool { return r.Source != nil && strings.Contains(*r.Source, ":22623/config/") }) {
		problems.Add(problem.Advice, file, "this config points to a Machine Config Server; keep the original file, and use it as a rule's base")
	}
	template := draft.Literal(string(text))
	if _, err := expand.Parse(template); err != nil {
		problems.Add(problem.Invalid, file, "this config cannot be converted to a template: %v", err)
	}
	return []byte(template), problems
}

// butaneFindings returns what Butane says about a template that was made from a config of this spec.
func butaneFindings(text []byte, spec string) []report.Entry {
	if spec == ignspec.Newest {
		// The first match is the template's own version, on its second line.
		text = bytes.Replace(text, []byte(butaneVersions[spec]), []byte(butaneVersions[types.MaxVersion.String()]), 1)
	}
	_, findings, _ := butane.TranslateBytes(text, common.TranslateBytesOptions{TranslateOptions: common.TranslateOptions{NoResourceAutoCompression: true}})
	if spec == ignspec.Newest {
		findings = ignspec.AsNewest(findings)
	}
	return findings.Entries
}

// A butaneWriter rewrites Ignition's JSON as Butane's YAML.
type butaneWriter struct {
	budget int
	// space temporarily replaces a space at the end of a line. With a real one,
	// the YAML library would write the whole file on one line.
	space string
}

func (d *butaneWriter) convert(config types.Config) *yaml.Node {
	raw, _ := json.Marshal(config) // It was parsed from JSON.
	if d.space = "\ufdd2"; bytes.Contains(raw, []byte(d.space)) {
		d.space = " "
	}
	in := json.NewDecoder(bytes.NewReader(raw))
	in.UseNumber()
	var tree any
	_ = in.Decode(&tree) // It has just been encoded.
	return cmp.Or(d.node("", tree), &yaml.Node{})
}

// node returns nil for an empty value.
func (d *butaneWriter) node(key string, value any) *yaml.Node {
	switch v := value.(type) {
	case map[string]any:
		return d.object(v)
	case []any:
		list := draft.List()
		for _, item := range v {
			// An empty entry still counts: it is a partition that fills the disk.
			list.Content = append(list.Content, cmp.Or(d.node("", item), &yaml.Node{Kind: yaml.MappingNode}))
		}
		return list
	case string:
		if key == "version" {
			return nil
		}
		n := draft.Text(v)
		if n.Style == yaml.LiteralStyle {
			n.Value = strings.ReplaceAll(v, " \n", d.space+"\n")
		}
		return n
	case json.Number:
		if mode, err := v.Int64(); key == "mode" && err == nil && mode > 0 {
			return draft.Word("0" + strconv.FormatInt(mode, 8))
		}
		return draft.Word(v.String())
	case bool:
		return draft.Word(strconv.FormatBool(v))
	}
	return nil
}

func (d *butaneWriter) object(fields map[string]any) *yaml.Node {
	if source, ok := fields["source"].(string); ok {
		if text, ok := d.inline(source, fields["compression"] == "gzip"); ok {
			fields["inline"] = text
			delete(fields, "source")
			delete(fields, "compression")
		}
	}
	out := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range readingOrder(fields) {
		if value := d.node(key, fields[key]); value != nil {
			out.Content = append(out.Content, draft.Word(snakeCase(key)), value)
		}
	}
	if len(out.Content) == 0 {
		return nil
	}
	return out
}

// inline decodes a data URL that holds text.
func (d *butaneWriter) inline(source string, gzipped bool) (string, bool) {
	data, err := inline.Decode(source, gzipped, d.budget)
	if err != nil {
		return "", false
	}
	fits := len(data) <= d.budget
	d.budget = max(d.budget-len(data), 0)
	binary := func(r rune) bool {
		return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r\x1b", r) || unicode.Is(unicode.Noncharacter_Code_Point, r)
	}
	return string(data), fits && utf8.Valid(data) && !bytes.ContainsFunc(data, binary)
}

// readingOrder puts an entry's name first and its long fields last.
func readingOrder(fields map[string]any) []string {
	rank := func(key string) int {
		if i := slices.Index([]string{"name", "device", "path", "label", "number"}, key); i >= 0 {
			return i - 10
		}
		return 1 + slices.Index([]string{"partitions", "inline", "contents", "append", "dropins", "raid", "luks", "filesystems", "directories", "files", "links"}, key)
	}
	return slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
}

var capital = regexp.MustCompile(`MiB|[A-Z]`)

func snakeCase(key string) string {
	return capital.ReplaceAllStringFunc(key, func(s string) string { return "_" + strings.ToLower(s) })
}
