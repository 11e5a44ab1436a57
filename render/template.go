package render

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/butane"
	"example.com/piezo/render/internal/repo"
	"example.com/piezo/rules"
)

// A template is a parsed template file. It becomes a fragment in four steps:
//
//  1. Its actions run, and leave a token in the text for each value.
//  2. That text is parsed as YAML, so a value can never change the structure.
//  3. The tokens are replaced with their values (template_values.go).
//  4. Butane translates the result.
type template struct {
	*expand.Template
	err error
}

type documentKey struct {
	template *template // nil for the boot device
	text     string
}

// folderOf is the folder in which the names of a template's secrets and included files start.
func folderOf(in rules.Input) repo.Folder { return repo.Folder{Root: in.Root, Path: path.Dir(in.Path)} }

// filesDirOf is the folder in which the names of Butane's local files start.
func filesDirOf(in rules.Input) repo.Folder {
	return repo.Folder{Root: in.Root, Path: cmp.Or(in.FilesDir, path.Dir(in.Path))}
}

func readTemplate(folder repo.Folder, name string, raw bool) (*template, int) {
	data, err := folder.Read(name)
	t, parse := &template{err: err}, expand.Parse
	if raw {
		parse = expand.Raw
	}
	if err == nil {
		t.Template, t.err = parse(string(yamldoc.Text(data)))
	}
	return t, 4 * len(data)
}

func (j *job) parseTemplate(in rules.Input) *template {
	// Butane's results are cached by template, and they depend on files_dir.
	key := j.key(in, templateKind)
	key.raw, key.detail = in.Raw, in.FilesDir
	t := j.templates.Get(key, func() (*template, int) { return readTemplate(repo.Folder{Root: in.Root}, in.Path, in.Raw) })
	if t.err != nil {
		j.failTemplate(in, t.err)
		return nil
	}
	return t
}

// templateFiles reads the files that one template's actions name.
type templateFiles struct {
	*job
	input rules.Input
}

func (f templateFiles) Secret(name string) (string, error) { return f.readSecret(f.input, name) }

func (f templateFiles) Include(name string) (*expand.Template, error) {
	key := f.key(f.input, "include")
	key.detail = name
	t := f.templates.Get(key, func() (*template, int) { return readTemplate(folderOf(f.input), name, false) })
	if t.err != nil {
		return nil, fmt.Errorf("cannot read %q: %w", name, t.err)
	}
	return t.Template, nil
}

func (j *job) failTemplate(in rules.Input, err error) {
	e, ok := errors.AsType[*expand.Error](err)
	if !ok {
		j.fail(in.Pos, "cannot read the template %s: %v", in.Name, err)
	}
	for ; e != nil; e = e.Next {
		pos, message := problem.Pos{File: in.Name, Line: e.Line, Column: e.Column}, e.Message
		if e.Foreign {
			if strings.HasSuffix(message, "?") {
				message += " If"
			} else {
				message, _, _ = strings.Cut(message, "; ")
				message += "; if"
			}
			message += ` this action is meant for another program, such as podman, quote it like {{ "{{.Names}}" }}`
		}
		if e.Included != "" {
			pos.File = strings.TrimSuffix(in.Name, in.Path) + path.Join(path.Dir(in.Path), e.Included)
		} else if e.Foreign {
			message += fmt.Sprintf(", or turn all actions off with {path: %s, raw: true} under templates", in.Path)
		}
		j.fail(pos, "%s", message)
	}
}

// renderTemplate returns nil if the template fails, or is empty for this machine.
func (j *job) renderTemplate(in rules.Input, data expand.Data) *fragment {
	t := j.parseTemplate(in)
	if t == nil {
		return nil
	}
	out, err := t.Run(data, templateFiles{j, in})
	if err != nil {
		j.failTemplate(in, err)
		return nil
	}
	f := &fragment{input: in, kind: templateKind, out: out}
	doc := j.parseOutput(t, f)
	if doc == nil {
		return nil
	}
	values, ok := j.fillValues(f, doc)
	if !ok {
		return nil
	}
	result := j.translator.Translate(doc, values, filesDirOf(in))
	if j.addProblems(f, result.Problems); result.Problems.Fatal() {
		return nil
	}
	f.config, f.kargs, f.values = result.Config, result.Kargs, values.Text
	return f
}

func (j *job) document(t *template, text string) *butane.Document {
	return j.documents.Get(documentKey{t, text}, func() (*butane.Document, int) { return butane.Parse(text), 16 * len(text) })
}

// parseOutput returns nil if the template's output is invalid or empty.
func (j *job) parseOutput(t *template, f *fragment) *butane.Document {
	doc := j.document(t, f.out.Text)
	f.root = doc.Root
	switch {
	case len(doc.Problems) > 0:
		j.addProblems(f, doc.Problems)
	case doc.Root != nil:
		return doc
	case t.Static():
		j.fail(f.pos(nil), "the template is empty; start it with variant and version")
	}
	return nil
}

var lineMention = regexp.MustCompile(`on line \d+`)

// addProblems records problems from a fragment's parsed text, at their positions in its file.
func (j *job) addProblems(f *fragment, problems problem.List) {
	for _, p := range problems {
		p.Pos = f.sourcePos(p.Line, p.Column)
		p.Message = lineMention.ReplaceAllStringFunc(p.Message, func(mention string) string {
			line, _ := strconv.Atoi(mention[len("on line "):])
			return fmt.Sprint("on line ", f.sourcePos(line, 0).Line)
		})
		j.problems = append(j.problems, p)
	}
}
