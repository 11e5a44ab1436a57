// Package starter drafts a first fleet. Start with [New].
package starter

import (
	"bytes"
	"embed"
	"strconv"
	"text/template"

	"example.com/piezo/internal/fleet/draft"
)

//go:embed files
var files embed.FS

// The files hold actions of their own, for piezo and for CI.
var templates = template.Must(template.New("").Delims("[[", "]]").ParseFS(files, "files/*"))

// Options say whose fleet it is.
type Options struct {
	Name  string   // letters, digits, dots, dashes and underscores
	Keys  []string // authorized_keys lines for the user core
	Facts []string // files of recorded machines
}

// New drafts a small commented fleet, with rules and rows for any recorded machines.
func New(options Options) *draft.Draft {
	d := &draft.Draft{}
	data := struct {
		Name, Word string
		Keys       []string
		Rows       bool
	}{Name: strconv.Quote(options.Name), Word: options.Name, Rows: len(options.Facts) > 0}
	for _, key := range options.Keys {
		data.Keys = append(data.Keys, strconv.Quote(draft.Literal(key)))
	}
	add := func(path, name string) {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name, data); err != nil {
			panic(err) // The templates are built in.
		}
		d.Files = append(d.Files, draft.File{Path: path, Data: text.Bytes()})
	}
	add("fleet.yaml", "fleet.yaml")
	add("templates/base.bu", "base.bu")
	add(".github/workflows/fleet.yml", "workflow.yml")
	if data.Rows {
		propose(d, readMachines(d, options.Facts))
	} else {
		add("rules/all.yaml", "all.yaml")
		add("facts/README.md", "facts.md")
	}
	return d
}
