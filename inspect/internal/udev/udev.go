// Package udev reads the record that udev's database holds for a device. Start with [Read].
package udev

import (
	"strings"

	"example.com/piezo/inspect/internal/sysfs"
	"example.com/piezo/internal/text/ident"
)

// The places where udev keeps its state.
const (
	DataDir   = "/run/udev/data"
	QueueFile = "/run/udev/queue" // exists while udev has events to process
)

// A Record is what udev knows about one device.
type Record struct {
	Complete bool // the record exists, and udev has run all its rules
	Links    []string
	Props    map[string]string
}

// Read returns the record with that id, such as "b8:0". A missing record is not Complete.
func Read(tree sysfs.Tree, id string) Record {
	text, err := tree.Read(DataDir + "/" + id)
	if err != nil {
		return Record{}
	}
	return Parse(text)
}

// Parse reads the text of a record.
func Parse(text string) Record {
	r := Record{Props: make(map[string]string, strings.Count(text, "\n"))}
	for line := range strings.Lines(text) {
		switch kind, rest, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ":"); kind {
		case "S":
			r.Links = append(r.Links, "/dev/"+rest)
		case "E":
			key, value, _ := strings.Cut(rest, "=")
			r.Props[key] = value
		}
	}
	r.Complete = strings.TrimSpace(text) != "" && r.Props["ID_PROCESSING"] != "1"
	return r
}

// Decoded returns a property, from its _ENC form if there is one, which keeps every character.
func (r Record) Decoded(key string) string {
	if encoded, ok := r.Props[key+"_ENC"]; ok {
		return ident.UdevUnescape(encoded)
	}
	return r.Props[key]
}
