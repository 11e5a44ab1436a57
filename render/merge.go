package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Ignition's own merge lets the later input win silently and field by field, so
// that a replaced file keeps the old one's hash, mode and compression. This one
// reports disagreement, and replaces entries whole.

// A candidate is what one fragment has at some place in the config.
type candidate struct {
	from  *fragment
	value reflect.Value
}

// A place is a spot in the config, as messages name it.
type place struct {
	noun, name string // of the entry, if inside one
	field      string
}

// An entryKind says how list entries of one type and key combine.
type entryKind struct {
	noun  string
	whole bool // else field by field, so that one template can add to another's unit, user or disk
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

func (j *job) merge(parts []*fragment) types.Config {
	configs := make([]types.Config, len(parts))
	candidates := make([]candidate, len(parts))
	for i, f := range parts {
		configs[i] = f.config
		configs[i].Ignition.Version = ""
		candidates[i] = candidate{f, reflect.ValueOf(&configs[i]).Elem()}
	}
	j.settleNodes(parts, configs)
	j.settleKargs(parts, configs)
	var merged types.Config
	j.mergeValue(reflect.ValueOf(&merged).Elem(), candidates, place{})
	return merged
}

func (j *job) mergeValue(to reflect.Value, all []candidate, at place) {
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
func (j *job) mergeList(to reflect.Value, all []candidate, at place) {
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
		entry := place{noun: noun, name: key}
		switch noun {
		case "resource": // its source may be long, or secret
			entry = at
		case "partition":
			entry = place{at.noun, at.name, "partition " + strings.Replace(key, ":", " ", 1)}
		}
		j.mergeValue(to.Index(i), groups[key], entry)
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

// winner is the candidate that none overrides. If there are several, they must agree.
func (j *job) winner(all []candidate, at place) candidate {
	standing := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return overridden(c, all) })
	if len(standing) == 0 {
		standing = all
	}
	for _, c := range standing[1:] {
		if !same(standing[0].value.Interface(), c.value.Interface()) {
			j.conflict(standing[0].from, c.from, at)
		}
	}
	return standing[0]
}

// same sees through the ways of encoding one file.
func same(a, b any) bool {
	x, isFile := a.(types.File)
	y, bothFiles := b.(types.File)
	if !isFile || !bothFiles {
		return reflect.DeepEqual(a, b)
	}
	for _, f := range []*types.File{&x, &y} {
		if data, ok, err := contents(f.Contents); ok && err == nil {
			f.Contents = types.Resource{Source: new("data:," + string(data))}
			if f.Mode == nil {
				f.Mode = new(0o644)
			}
		}
	}
	return reflect.DeepEqual(x, y)
}

func (j *job) conflict(a, b *fragment, at place) {
	what, name := at.field, at.name
	if at.noun != "" {
		if what = fmt.Sprintf("the %s %s", at.noun, at.name); at.field != "" {
			what += " (" + at.field + ")"
		}
	}
	if b.role == ownRole {
		j.fail(a.find(name), "%s is one that piezo writes itself, from %s; remove one of the two", what, ownSource(name))
		return
	}
	remedy := "remove one, or make them equal"
	if a.input.Layer != b.input.Layer {
		remedy = fmt.Sprintf("make them equal, or give the rule %q overrides: [%s]", b.input.Layer, a.input.Layer)
	}
	j.fail(b.find(name), "%s differs here (%s) and at %s (%s); %s", what, layerName(b), a.find(name), layerName(a), remedy)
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
	return edited(all, func(c *candidate) {
		u := unit(*c)
		rivals := slices.DeleteFunc(slices.Clone(all), func(other candidate) bool {
			return unit(other).Contents == nil || reflect.DeepEqual(unit(other).Contents, u.Contents)
		})
		if u.Contents != nil && overridden(*c, rivals) {
			c.value = reflect.ValueOf(types.Unit{Name: u.Name, Dropins: u.Dropins})
		}
	})
}
