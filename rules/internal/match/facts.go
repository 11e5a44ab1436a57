package match

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

// A kind says how a fact is compared.
type kind int

const (
	kindText kind = iota
	kindBool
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
	alias *fact // another fact whose values also count for this one
	items *Catalog

	isSerial, isPlace bool // see serialFacts and placeFacts
}

// A Catalog has the facts of one kind of thing, taken from inspect's types.
type Catalog struct {
	Noun  string
	facts map[string]*fact
}

// The catalogs that a match can start from.
var (
	Machine = newCatalog("machine", reflect.TypeFor[inspect.Facts]())
	Disk    = Machine.facts["disks"].items
	NIC     = Machine.facts["nics"].items
)

// Names returns the names of the facts, sorted.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.facts)) }

// Items returns the catalog for the items of a list such as disks, or nil if the fact is not such a list.
func (c *Catalog) Items(name string) *Catalog { return c.facts[name].items }

// IsGroup reports whether a fact has other facts below it, as system does.
func (c *Catalog) IsGroup(name string) bool { return c.facts[name].kind == kindGroup }

func newCatalog(noun string, t reflect.Type) *Catalog {
	c := &Catalog{Noun: noun, facts: map[string]*fact{}}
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

func (c *Catalog) add(t reflect.Type, prefix string, index []int) {
	for _, field := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" || field.Type.Kind() == reflect.Map {
			continue
		}
		f := &fact{name: prefix + key, slot: len(c.facts), index: slices.Concat(index, field.Index)}
		f.isSerial, f.isPlace = slices.Contains(serialFacts, f.name), slices.Contains(placeFacts, f.name)
		c.facts[f.name] = f
		elem := field.Type
		if elem.Kind() == reflect.Pointer || elem.Kind() == reflect.Slice {
			elem = elem.Elem()
		}
		switch {
		case elem.Kind() != reflect.Struct:
			f.kind = kindOf(c.Noun, key, elem.Kind())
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
		return kindBool
	case k == reflect.Uint64:
		return kindSize
	case k == reflect.Int || key == "paths":
		return kindNumber
	}
	return kindText
}
