package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/render/internal/ignition"
)

// piezo does not use Ignition's merge. There the later input wins silently, field by
// field, so a replaced file keeps the old file's hash, mode and compression.
// This merge reports conflicts, and replaces whole entries.

// A candidate is what one fragment has for one field or entry.
type candidate struct {
	from  *fragment
	value reflect.Value
}

// A subject names a part of the config in a message.
type subject struct {
	noun, name string // of the entry, if inside one
	field      string
}

// An entryKind says how list entries of one type and key combine.
type entryKind struct {
	noun  string
	whole bool // if false, fields are merged, so that one template can add to another's unit, user or disk
}

var entryKinds = map[reflect.Type]entryKind{
	reflect.TypeFor[types.File]():        {"file", true},
	reflect.TypeFor[types.Directory]():   {"directory", true},
	reflect.TypeFor[types.Link]():        {"link", true},
	reflect.TypeFor[types.Filesystem]():  {"filesystem", true},
	reflect.TypeFor[types.Raid]():        {"RAID array", true},
	reflect.TypeFor[types.Luks]():        {"LUKS volume", true},
	reflect.TypeFor[types.Partition]():   {"partition", true},
	reflect.TypeFor[types.Dropin]():      {"drop-in", true},
	reflect.TypeFor[types.Resource]():    {"resource", true},
	reflect.TypeFor[types.Unit]():        {"unit", false},
	reflect.TypeFor[types.Disk]():        {"disk", false},
	reflect.TypeFor[types.PasswdUser]():  {"user", false},
	reflect.TypeFor[types.PasswdGroup](): {"group", false},
}

func (j *job) merge(fragments []*fragment) types.Config {
	configs := make([]types.Config, len(fragments))
	candidates := make([]candidate, len(fragments))
	for i, f := range fragments {
		configs[i] = f.config
		configs[i].Ignition.Version = ""
		candidates[i] = candidate{f, reflect.ValueOf(&configs[i]).Elem()}
	}
	j.resolvePathTypes(fragments, configs)
	j.resolveKargs(fragments, configs)
	var merged types.Config
	j.mergeValue(reflect.ValueOf(&merged).Elem(), candidates, subject{})
	return merged
}

func (j *job) mergeValue(to reflect.Value, all []candidate, at subject) {
	switch {
	case len(all) == 0:
	case len(all) == 1:
		to.Set(all[0].value)
	case to.Kind() == reflect.Slice:
		j.mergeList(to, all, at)
	case to.Kind() != reflect.Struct || entryKinds[to.Type()].whole:
		to.Set(j.winner(all, at).value)
	default:
		if to.Type() == reflect.TypeFor[types.Unit]() {
			all = withoutReplacedUnits(all)
		}
		set := make([]candidate, 0, len(all))
		for i := range to.NumField() {
			set = set[:0]
			for _, c := range all {
				if v := c.value.Field(i); !v.IsZero() {
					set = append(set, candidate{c.from, v})
				}
			}
			if len(set) > 1 {
				at.field, _, _ = strings.Cut(to.Type().Field(i).Tag.Get("json"), ",")
			}
			j.mergeValue(to.Field(i), set, at)
		}
	}
}

// mergeList keeps entries in the order of their first appearance.
func (j *job) mergeList(to reflect.Value, all []candidate, at subject) {
	var keys []string
	groups := map[string][]candidate{}
	for _, c := range all {
		for i := range c.value.Len() {
			item := c.value.Index(i)
			key := keyOf(item)
			if groups[key] == nil {
				keys = append(keys, key)
			}
			groups[key] = append(groups[key], candidate{c.from, item})
		}
	}
	to.Set(reflect.MakeSlice(to.Type(), len(keys), len(keys)))
	noun := entryKinds[to.Type().Elem()].noun
	for i, key := range keys {
		about := subject{noun: noun, name: key}
		switch noun {
		case "resource": // its source may be long, or secret
			about = at
		case "partition":
			about = subject{at.noun, at.name, "partition " + strings.Replace(key, ":", " ", 1)}
		}
		j.mergeValue(to.Index(i), groups[key], about)
	}
}

func keyOf(item reflect.Value) string {
	if item.Kind() == reflect.String {
		return item.String()
	}
	return item.Addr().Interface().(interface{ Key() string }).Key()
}

func overridden(c candidate, all []candidate) bool {
	return slices.ContainsFunc(all, func(other candidate) bool {
		return other.from.overrides(c.from) && !c.from.overrides(other.from)
	})
}

// winner is the candidate that no other overrides. If there are several, they must agree.
func (j *job) winner(all []candidate, at subject) candidate {
	remaining := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return overridden(c, all) })
	if len(remaining) == 0 {
		remaining = all
	}
	for _, c := range remaining[1:] {
		if !same(remaining[0].value.Interface(), c.value.Interface()) {
			j.conflict(remaining[0].from, c.from, at)
		}
	}
	return remaining[0]
}

// same also treats files as equal if only their encoding differs.
func same(a, b any) bool {
	x, isFile := a.(types.File)
	y, bothFiles := b.(types.File)
	if !isFile || !bothFiles {
		return reflect.DeepEqual(a, b)
	}
	for _, f := range []*types.File{&x, &y} {
		if data, ok, err := ignition.Contents(f.Contents); ok && err == nil {
			f.Contents = types.Resource{Source: new("data:," + string(data))}
			if f.Mode == nil {
				f.Mode = new(0o644)
			}
		}
	}
	return reflect.DeepEqual(x, y)
}

func (j *job) conflict(a, b *fragment, at subject) {
	what := at.field
	if at.noun != "" {
		if what = fmt.Sprintf("the %s %s", at.noun, at.name); at.field != "" {
			what += " (" + at.field + ")"
		}
	}
	if b.kind == generatedKind {
		j.fail(a.find(at.name), "%s is also written by piezo, from %s; remove one of the two", what, generatedFrom(at.name))
		return
	}
	remedy := "remove one, or make them equal"
	if a.input.Layer != b.input.Layer {
		remedy = fmt.Sprintf("make them equal, or give the rule %q overrides: [%s]", b.input.Layer, a.input.Layer)
	}
	j.fail(b.find(at.name), "%s differs here (%s) and at %s (%s); %s", what, layerName(b), a.find(at.name), layerName(a), remedy)
}

func layerName(f *fragment) string {
	if f.input.Layer == "" {
		return "defaults"
	}
	return "rule " + f.input.Layer
}

// withoutReplacedUnits leaves only the drop-ins of a unit whose text another fragment replaces.
func withoutReplacedUnits(all []candidate) []candidate {
	unit := func(c candidate) types.Unit { return c.value.Interface().(types.Unit) }
	result := slices.Clone(all)
	for i, c := range all {
		u := unit(c)
		different := slices.DeleteFunc(slices.Clone(all), func(other candidate) bool {
			return unit(other).Contents == nil || reflect.DeepEqual(unit(other).Contents, u.Contents)
		})
		if u.Contents != nil && overridden(c, different) {
			result[i].value = reflect.ValueOf(types.Unit{Name: u.Name, Dropins: u.Dropins})
		}
	}
	return result
}
