package butane

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/repo"
)

// A decoder fills Butane's own structs from a document. A value goes straight into
// its field and takes that field's type; it is never read as YAML.
type decoder struct {
	yamldoc.Decoder
	values   map[*yaml.Node]string // a dynamic scalar that is not here is skipped
	secret   map[*yaml.Node]bool
	files    *localFiles
	newer    newerVersion // zero for a version that the library has
	problems problem.List
}

func (d *decoder) fail(n *yaml.Node, format string, args ...any) {
	if len(d.problems) < maxProblems || !d.problems.Fatal() {
		d.problems.Add(problem.Invalid, yamldoc.Pos("", n), format, args...)
	}
}

func (d *decoder) text(n *yaml.Node) (text string, known bool) {
	if text, ok := d.values[n]; ok {
		return text, true
	}
	if n.Tag == "!!binary" && n.Decode(&text) == nil {
		return text, true
	}
	return n.Value, !expand.HasToken(n.Value)
}

// document returns the filled config and its version; the first is invalid if there is none.
func (d *decoder) document(root *yaml.Node) (reflect.Value, version) {
	variantNode, versionNode := yamldoc.Get(root, "variant"), yamldoc.Get(root, "version")
	switch {
	case yamldoc.Get(root, "apiVersion") != nil:
		d.fail(root, "this is a manifest, not Butane; list it under machine_configs")
	case variantNode == nil && yamldoc.Get(yamldoc.Get(root, "ignition"), "version") != nil:
		d.fail(root, "this is an Ignition config, not Butane; name it as base, or convert it with piezo import")
	case variantNode == nil || versionNode == nil:
		d.fail(root, "the template needs Butane's variant and version; for example, start it with variant: fcos and version: 1.5.0")
	}
	if len(d.problems) > 0 {
		return reflect.Value{}, version{}
	}
	variant, variantKnown := d.text(variantNode)
	number, versionKnown := d.text(versionNode)
	d.newer = newerVersions[variant][number]
	chosen, ok := versions[variant][cmp.Or(d.newer.readAs, number)]
	switch {
	case ok:
		config := reflect.New(chosen.schema)
		d.Decoder = yamldoc.Decoder{Format: &format, Visit: d.visit, UnknownKey: d.unknownKey, Fail: d.fail}
		d.Decode(root, config.Interface(), "the template")
		return config.Elem(), chosen
	case !variantKnown || !versionKnown:
	case versions[variant] == nil:
		d.fail(variantNode, "CoreOS does not support the Butane variant %q; use fcos or openshift", variant)
	default:
		d.fail(versionNode, "%q is not a stable version of %s that piezo knows; use %s", number, variant,
			versionRanges[variant])
	}
	return reflect.Value{}, version{}
}

var format = yamldoc.Format{Tag: "yaml", SkipNull: true}

func (d *decoder) visit(t yamldoc.Target) {
	switch {
	case t.IsContainer() && expand.HasToken(t.Node.Value):
		d.fail(t.Node, "%s must be a list or a map, but an action gives a single value; write the structure out, and use range for a list", t.Key)
	case t.IsContainer():
		switch d.Fill(t); {
		case t.Value.Kind() != reflect.Struct:
		case t.Key == "merge" || t.Key == "replace":
			hideInlineConfig(t.Value)
		case t.Key == "users" && t.Parent == "passwd":
			d.readSSHKeyFiles(t)
		}
	case t.Node.Kind != yaml.ScalarNode:
		d.fail(t.Node, "%s must be a single value; check the dashes and the indentation", t.Key)
	default:
		d.scalar(t.Node, t.Value, t.Key, t.Parent)
	}
}

func (d *decoder) unknownKey(key *yaml.Node, known []string) {
	if d.newer.readAs != "" && slices.Contains(newerTreeKeys, key.Value) && slices.Equal(known, []string{"local", "path"}) {
		d.fail(key, "piezo does not support the key %s of a tree yet; set mode, user and group on entries under storage.files, which the tree then fills", key.Value)
		return
	}
	d.fail(key, "unused key %s, which this version of Butane does not know here; %s", key.Value, problem.Suggest(key.Value, known))
}

// readSSHKeyFiles does what Butane does with ssh_authorized_keys_local, but reads each
// file as text. Butane would make a byte order mark, or UTF-16, part of a key.
func (d *decoder) readSSHKeyFiles(user yamldoc.Target) {
	names, keys := user.Value.FieldByName("SSHAuthorizedKeysLocal"), user.Value.FieldByName("SSHAuthorizedKeys")
	if !names.IsValid() {
		return
	}
	for _, name := range names.Interface().([]string) {
		if name == "" { // it has an action that was not run, or it has been reported
			continue
		}
		data, err := repo.Folder{Root: d.files.folder.Root}.Read(name)
		if err != nil {
			d.fail(user.Node, "cannot read the local file %q: %v", name, err)
		}
		for line := range strings.SplitSeq(string(yamldoc.Text(data)), "\n") {
			// Files that were joined with cat have a byte order mark on later lines too.
			if line = strings.TrimPrefix(line, "\uFEFF"); line != "" {
				keys.Set(reflect.Append(keys, reflect.ValueOf(line).Convert(keys.Type().Elem())))
			}
		}
	}
	names.SetZero()
}

// hideInlineConfig turns a resource's inline into the source that Butane would
// make of it. Butane would report that config's faults as the template's, quoting
// them, and warns of any spec but its own; piezo reads inline configs itself.
func hideInlineConfig(resource reflect.Value) {
	inline, source := resource.FieldByName("Inline"), resource.FieldByName("Source")
	if !inline.IsValid() || inline.IsNil() || !source.IsNil() {
		return
	}
	source.Set(reflect.ValueOf(ignition.DataURL(inline.Elem().String())))
	inline.SetZero()
	if compression := resource.FieldByName("Compression"); compression.IsNil() {
		compression.Set(reflect.ValueOf(new("")))
	}
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, key, parent string) {
	text, known := d.text(n)
	switch {
	case !known:
	case v.Kind() == reflect.String:
		if key == "local" || strings.HasSuffix(key, "_local") {
			below, warnings, err := d.files.resolve(text, parent == "trees")
			for _, warning := range warnings {
				if key != "ssh_authorized_keys_local" {
					d.problems.Add(problem.Advice, yamldoc.Pos("", n), "%s", warning)
				}
			}
			if err != nil {
				d.fail(n, "cannot read the local file %q: %v", text, err)
				return
			}
			text = below
		}
		v.SetString(text)
	case d.secret[n]:
		d.fail(n, "%s cannot hold a secret, since it is not text; put the secret in a file's contents", key)
	case v.Kind() == reflect.Bool:
		b, ok := yamldoc.Bool(text)
		if !ok {
			d.fail(n, "%s is %.60q; it must be true or false", key, text)
		}
		v.SetBool(b)
	default:
		// A leading zero means octal in the author's YAML, but in a value only for a mode.
		base := 0
		if _, isValue := d.values[n]; isValue && key != "mode" {
			base = 10
		}
		number, err := strconv.ParseInt(strings.TrimSpace(text), base, 64)
		if err != nil {
			d.fail(n, "%s is %.60q; it must be a whole number", key, text)
		}
		v.SetInt(number)
	}
}
