package rules

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
)

// A kind says how a fact is compared.
type kind int

const (
	kindText kind = iota
	kindFlag
	kindNumber
	kindSize
	kindSpeed
	kindMAC
	kindUUID
	kindHex
	kindAddress
	kindVar   // text, or a number when compared as one
	kindGroup // has facts below it, as system does
	kindList  // of disks, ports, partitions or PCI devices
)

// A fact is one name that a match can test.
type fact struct {
	name  string
	kind  kind
	slot  int   // in a subject's cache
	index []int // the field in the facts' struct
	alias *fact // whose values count as this one's too
	items *catalog
}

// A catalog has the facts of one kind of thing, taken from inspect's types.
type catalog struct {
	noun  string
	facts map[string]*fact
}

var (
	machineFacts = newCatalog("machine", reflect.TypeFor[inspect.Facts]())
	diskFacts    = machineFacts.facts["disks"].items
	nicFacts     = machineFacts.facts["nics"].items
)

func newCatalog(noun string, t reflect.Type) *catalog {
	c := &catalog{noun: noun, facts: map[string]*fact{}}
	c.add(t, "", nil)
	switch noun {
	case "machine":
		delete(c.facts, "version")
	case "disks":
		c.facts["path"].alias = c.facts["links"]
	case "nics":
		c.facts["name"].alias = c.facts["altnames"]
	}
	return c
}

func (c *catalog) add(t reflect.Type, prefix string, index []int) {
	for _, field := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" || field.Type.Kind() == reflect.Map {
			continue
		}
		f := &fact{name: prefix + key, slot: len(c.facts), index: slices.Concat(index, field.Index)}
		c.facts[f.name] = f
		elem := field.Type
		if elem.Kind() == reflect.Pointer || elem.Kind() == reflect.Slice {
			elem = elem.Elem()
		}
		switch {
		case elem.Kind() != reflect.Struct:
			f.kind = kindOf(c.noun, key, elem.Kind())
		case field.Type.Kind() == reflect.Slice:
			f.kind, f.items = kindList, newCatalog(key, elem)
		default:
			f.kind = kindGroup
			c.add(elem, f.name+".", f.index)
		}
	}
}

func kindOf(noun, key string, k reflect.Kind) kind {
	switch {
	case key == "speed":
		return kindSpeed
	case key == "mac" || key == "macs":
		return kindMAC
	case key == "uuid" && noun == "machine":
		return kindUUID
	case key == "wwn" || noun == "pci" && (key == "class" || key == "vendor" || key == "device"):
		return kindHex
	case key == "addresses":
		return kindAddress
	case k == reflect.Bool:
		return kindFlag
	case k == reflect.Uint64:
		return kindSize
	case k == reflect.Int || key == "paths":
		return kindNumber
	}
	return kindText
}

// An atom is one value of a fact. An absent fact has none.
type atom struct {
	text   string
	key    string // the text with its spelling evened out
	number float64
}

// A subject is a machine, disk, port or device under test. It reads each fact once.
type subject struct {
	value reflect.Value
	cache []*reading
	vars  func(path string) []atom
}

type reading struct {
	atoms []atom
	items []*subject
}

func newSubject(c *catalog, v reflect.Value) *subject {
	return &subject{value: v, cache: make([]*reading, len(c.facts)+1)}
}

func (s *subject) atoms(f *fact) []atom {
	if f.kind == kindVar {
		return s.vars(f.name)
	}
	return s.read(f).atoms
}

func (s *subject) read(f *fact) *reading {
	if r := s.cache[f.slot]; r != nil {
		return r
	}
	r := &reading{}
	s.cache[f.slot] = r
	v, err := s.value.FieldByIndexErr(f.index)
	switch {
	case err != nil: // below an absent stamp
	case f.kind == kindList:
		for i := range v.Len() {
			r.items = append(r.items, newSubject(f.items, v.Index(i)))
		}
	case f.name == "paths": // counted, since its elements are kernel names
		r.atoms = f.atomsOf(reflect.ValueOf(max(1, v.Len())))
	default:
		r.atoms = f.atomsOf(v)
	}
	if f.alias != nil {
		r.atoms = append(r.atoms, s.atoms(f.alias)...)
	}
	return r
}

func (f *fact) atomsOf(v reflect.Value) []atom {
	if v.IsZero() && v.Kind() != reflect.Bool && f.name != "size" {
		return nil
	}
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		var atoms []atom
		for i := range v.Len() {
			atoms = append(atoms, f.atomsOf(v.Index(i))...)
		}
		return atoms
	case reflect.Bool:
		return []atom{{text: strconv.FormatBool(v.Bool())}}
	case reflect.Int:
		return []atom{{text: strconv.FormatInt(v.Int(), 10), number: float64(v.Int())}}
	case reflect.Uint64:
		return []atom{{text: strconv.FormatUint(v.Uint(), 10), number: float64(v.Uint())}}
	case reflect.Struct:
		return []atom{{text: "present"}}
	}
	atoms := []atom{f.atom(v.String())}
	if uuid, ok := ident.ParseUUID(v.String()); f.kind == kindUUID && ok {
		atoms = append(atoms, atom{text: v.String(), key: ident.SwapUUID(uuid)})
	}
	return atoms
}

func (f *fact) atom(text string) atom { return atom{text: text, key: f.fold(text)} }

// Slashes become NUL so that path.Match lets * cross them.
var foldSpelling = strings.NewReplacer("_", " ", "/", "\x00")

// fold evens out the ways to spell one value, in a fact or in a pattern.
func (f *fact) fold(text string) string {
	key := strings.Join(strings.Fields(foldSpelling.Replace(strings.ToLower(text))), " ")
	switch f.kind {
	case kindMAC, kindUUID:
		return ident.Bare(key)
	case kindHex:
		for _, prefix := range []string{"0x", "eui.", "naa."} {
			key = strings.TrimPrefix(key, prefix)
		}
	}
	return key
}

// show gives a fact's values for an explanation.
func (f *fact) show(atoms []atom) string {
	switch {
	case len(atoms) == 0:
		return "absent"
	case f.kind == kindSize:
		return showSize(uint64(atoms[0].number))
	case f.kind == kindSpeed:
		return showSpeed(atoms[0].number)
	case f.kind == kindFlag || f.kind == kindNumber && len(atoms) == 1 || f.kind == kindGroup:
		return atoms[0].text
	case len(atoms) == 1 || f.kind == kindUUID || f.alias != nil:
		return quote(atoms[0].text)
	}
	var texts []string
	for _, a := range atoms {
		texts = append(texts, a.text)
	}
	return "[" + brief(texts) + "]"
}

// brief joins words, and counts those past the first few.
func brief(words []string) string {
	const most = 6
	if len(words) <= most {
		return strings.Join(words, ", ")
	}
	return strings.Join(words[:most], ", ") + " and " + strconv.Itoa(len(words)-most) + " more"
}
