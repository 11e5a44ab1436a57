package butane

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/repo"
	"example.com/piezo/render/internal/yamlpath"
)

// A value that Butane must see, such as a machine's own kernel argument, would make it
// translate the whole template for each machine, and read every local file again. So the
// parts that Butane translates independently are cut out and cached separately.

// independentParts are in the order in which Butane puts their entries in a config.
// The rest of a document comes first: it may add mount units and GRUB's file.
var independentParts = [][]string{
	{"ignition"}, {"kernel_arguments"}, {"passwd"},
	{"storage", "files"}, {"storage", "directories"}, {"storage", "links"}, {"storage", "trees"}, {"systemd", "units"},
}

// maxRuns bounds the pieces of one list, since each run of Butane has a fixed cost.
const maxRuns = 8

// pieceMetadata satisfies the openshift variant. The real metadata may differ by machine.
var pieceMetadata = sync.OnceValue(func() *yaml.Node {
	roots, _ := yamldoc.Parse("", []byte("{name: piece, labels: {machineconfiguration.openshift.io/role: worker}}"))
	return roots[0]
})

// cutIntoPieces does nothing if placeholders hide all of the document's values.
func (d *Document) cutIntoPieces() {
	visible := map[*yaml.Node]bool{} // list items with a value that Butane must see
	for _, s := range d.Dynamic {
		for _, field := range s.Fields {
			visible[field.Entry] = visible[field.Entry] || s.placeholder == noPlaceholder
		}
	}
	variant, version := yamldoc.Get(d.Root, "variant"), yamldoc.Get(d.Root, "version")
	if variant == nil || version == nil || len(d.Problems) > 0 || !slices.Contains(slices.Collect(maps.Values(visible)), true) {
		return
	}
	header := with(with(nil, variant, "variant"), version, "version")
	if yamldoc.Get(d.Root, "metadata") != nil {
		header = with(header, pieceMetadata(), "metadata")
	}
	roots := []*yaml.Node{d.Root}
	for _, keys := range independentParts {
		part := d.Root
		for _, key := range keys {
			part = yamldoc.Get(part, key)
		}
		if part != nil {
			roots[0] = with(roots[0], nil, keys...)
			for _, run := range runs(part, visible) {
				roots = append(roots, with(header, run, keys...))
			}
		}
	}
	for _, root := range roots {
		piece := &Document{Root: root, literalDevices: map[string]bool{}, containsPlaceholder: d.containsPlaceholder}
		for _, n := range yamlpath.Scalars(root) {
			piece.size += len(n.Value) + 8
		}
		piece.findDynamicScalars()
		d.pieces = append(d.pieces, piece)
	}
}

// runs cuts a list wherever items with visible values meet items without.
func runs(part *yaml.Node, visible map[*yaml.Node]bool) []*yaml.Node {
	if part.Kind != yaml.SequenceNode {
		return []*yaml.Node{part}
	}
	var all []*yaml.Node
	for i, item := range part.Content {
		if i == 0 || visible[item] != visible[part.Content[i-1]] && len(all) < maxRuns {
			all = append(all, &yaml.Node{Kind: yaml.SequenceNode})
		}
		all[len(all)-1].Content = append(all[len(all)-1].Content, item)
	}
	return all
}

// with returns a copy of a mapping in which the keys lead to value. A nil value removes the last key.
func with(mapping, value *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) > 1 {
		value = with(yamldoc.Get(mapping, keys[0]), value, keys[1:]...)
	}
	result := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(cmp.Or(mapping, result).Content, 2) {
		if pair[0].Value != keys[0] {
			result.Content = append(result.Content, pair...)
		}
	}
	if value != nil {
		result.Content = append(result.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: keys[0]}, value)
	}
	return result
}

// translatePieces joins the results of the pieces. It gives up on an error, or if two
// pieces have the same entry; the whole document then shows what Butane makes of that.
func (t *Translator) translatePieces(doc *Document, values Values, folder repo.Folder) (joined Result, ok bool) {
	for i, piece := range doc.pieces {
		result := t.translateWhole(piece, values, folder)
		if result.Problems.Fatal() || joined.localBytes+result.localBytes > yamldoc.MaxSize {
			return Result{}, false
		}
		if i == 0 {
			joined = result
			continue
		}
		to, from := &joined.Config, &result.Config
		switch {
		case yamldoc.Get(piece.Root, "ignition") != nil:
			to.Ignition = from.Ignition
		case yamldoc.Get(piece.Root, "kernel_arguments") != nil:
			to.KernelArguments = from.KernelArguments
		case yamldoc.Get(piece.Root, "passwd") != nil:
			to.Passwd = from.Passwd
		}
		extend(&to.Storage.Files, from.Storage.Files)
		extend(&to.Storage.Directories, from.Storage.Directories)
		extend(&to.Storage.Links, from.Storage.Links)
		extend(&to.Systemd.Units, from.Systemd.Units)
		extend(&joined.Problems, result.Problems)
		joined.localBytes += result.localBytes
	}
	storage, keys := &joined.Config.Storage, map[string]bool{}
	return joined, addKeys(keys, storage.Files) && addKeys(keys, storage.Directories) && addKeys(keys, storage.Links) && addKeys(keys, joined.Config.Systemd.Units)
}

// extend never writes to the list's array, which may belong to the cache.
func extend[S ~[]E, E any](list *S, more S) {
	if len(*list) == 0 {
		*list = more
	} else {
		*list = append(slices.Clip(*list), more...)
	}
}

// addKeys reports whether all of the entries' keys were new.
func addKeys[E interface{ Key() string }](keys map[string]bool, entries []E) bool {
	before := len(keys)
	for _, entry := range entries {
		keys[entry.Key()] = true
	}
	return len(keys) == before+len(entries)
}
