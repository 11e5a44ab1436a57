// Package starter implements "piezo init". [Options] go in, and the files of a
// small, commented fleet come out. Start with [New].
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"path/filepath"
	"regexp"
	"strconv"
	"text/template"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/sshkeys"
	"example.com/piezo/internal/text/yamldoc"
)

//go:embed files
var files embed.FS

// The files contain {{ }} actions for piezo and for CI, so these templates use [[ ]].
var templates = template.Must(template.New("").Delims("[[", "]]").ParseFS(files, "files/*"))

var validName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// Options describe the fleet to create.
type Options struct {
	Dir      string
	Name     string   // the folder's name if empty
	KeyFiles []string // SSH public keys for the user core
	Facts    []string // facts files of recorded machines
	CI       string   // AutoCI if empty
}

// templateData is what the templates in files/ can use.
type templateData struct {
	Name    string
	Keys    []string
	HasRows bool
	Dir     string
	CI      *workflow // nil with NoCI
}

// A Fleet is a new fleet that has not been written yet.
type Fleet struct {
	*draft.Draft
	NextSteps string // tells the user what to do with it
}

// New drafts a fleet, with rules and rows for any recorded machines. It writes nothing.
func New(options Options) (*Fleet, error) {
	if file := draft.FindFleet(options.Dir); file != "" {
		return nil, problem.Invalidf("%s exists, and init never overwrites a file; choose another folder", filepath.Join(options.Dir, file))
	}
	data := templateData{Dir: options.Dir, Name: cmp.Or(options.Name, draft.FleetName(options.Dir)), HasRows: len(options.Facts) > 0}
	if !validName.MatchString(data.Name) {
		return nil, problem.Invalidf("%q is not a valid fleet name; use letters, digits, dots, dashes and underscores", data.Name)
	}
	for _, file := range options.KeyFiles {
		text, err := yamldoc.ReadFile(file)
		if err != nil {
			return nil, problem.Invalidf("cannot read --ssh-key: %v", err)
		}
		if data.Keys, err = sshkeys.Append(data.Keys, file, text); err != nil {
			return nil, err
		}
	}
	for i, key := range data.Keys {
		data.Keys[i] = strconv.Quote(draft.Literal(key))
	}

	d := &draft.Draft{}
	add := func(path, name string) {
		d.Files = append(d.Files, draft.File{Path: path, Data: execute(name, data)})
	}
	add("fleet.yaml", "fleet.yaml")
	add("templates/base.bu", "base.bu")
	if options.CI != NoCI {
		var err error
		if data.CI, err = newWorkflow(options.CI, options.Dir, data.Name); err != nil {
			return nil, err
		}
		d.Files = append(d.Files, draft.File{Path: data.CI.path, Data: execute(data.CI.System+".yml", data.CI)})
	}
	if data.HasRows {
		proposeRules(d, readMachines(d, options.Facts))
	} else {
		add("rules/all.yaml", "all.yaml")
		add("facts/README.md", "facts.md")
	}
	return &Fleet{d, string(execute("next-steps.txt", data))}, nil
}

func execute(name string, data any) []byte {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // The templates are built in.
	}
	return text.Bytes()
}
