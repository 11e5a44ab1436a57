// Package butane translates a template's output, with one machine's values, into
// an Ignition config. Start with [Parse], then [Translator.Translate].
//
// Butane is the slowest part of rendering, so its results are cached. Values that
// it would only copy are hidden behind placeholders, so that machines share a result.
// Any other value costs a run of Butane for only the piece of the template that it is in.
package butane

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/butane/config/common"
	"github.com/coreos/butane/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/ignspec"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/cache"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/repo"
	"example.com/piezo/render/internal/yamlpath"
)

// Values are one machine's values for a [Document]'s dynamic scalars.
type Values struct {
	Text   map[*yaml.Node]string
	Secret map[*yaml.Node]bool // scalars that contain a secret, and the list items around them
}

// A Result shares memory with the cache, so it must not be changed in place.
type Result struct {
	Config   types.Config
	Kargs    []string     // from the openshift variant
	Problems problem.List // positions are in the document's text

	localBytes int64
}

// A Translator runs Butane and caches its results. It is safe for concurrent use.
type Translator struct {
	NoShortcuts bool // give Butane the whole document with every real value; tests compare the two ways
	results     cache.Cache[resultKey, Result]
}

type resultKey struct {
	document *Document
	values   string
}

// Translate returns the Ignition config for a document. Local files are read from the folder.
func (t *Translator) Translate(doc *Document, values Values, folder repo.Folder) Result {
	if len(doc.pieces) > 0 && !t.NoShortcuts {
		if result, ok := t.translatePieces(doc, values, folder); ok {
			return result
		}
	}
	return t.translateWhole(doc, values, folder)
}

func (t *Translator) translateWhole(doc *Document, values Values, folder repo.Folder) Result {
	replaced := placeholders{secret: values.Secret}
	if !t.NoShortcuts {
		values.Text = replaced.insert(doc, values.Text)
	}
	var key []byte
	for _, s := range doc.Dynamic {
		text := values.Text[s.Node]
		key = append(strconv.AppendBool(strconv.AppendInt(key, int64(len(text)), 10), values.Secret[s.Node]), text...)
	}
	result := t.results.Get(resultKey{doc, string(key)}, func() (Result, int) {
		files := &localFiles{folder: folder}
		result := translate(doc.Root, values, files)
		result.localBytes = files.size
		return result, 4*(doc.size+len(key)) + 2*int(files.size)
	})
	if !result.Problems.Fatal() && len(replaced.originals) > 0 {
		result.Problems = slices.Concat(result.Problems, replaced.restore(&result.Config))
	}
	return result
}

// Check finds the mistakes in a document that do not depend on any value.
func Check(doc *Document, folder repo.Folder) problem.List {
	d := decoder{files: &localFiles{folder: folder}}
	d.document(doc.Root)
	return d.problems
}

func translate(root *yaml.Node, values Values, files *localFiles) (t Result) {
	d := decoder{values: values.Text, secret: values.Secret, files: files}
	source, version := d.document(root)
	if d.problems.Fatal() {
		return Result{Problems: d.problems}
	}
	result, entries, err := runButane(source.Interface().(util.Config), version.method, files.folder.Root)
	if d.newer.spec != "" {
		entries = ignspec.AsNewest(entries)
	}
	// The model of the first boot knows the disk's partitions, so it judges this better.
	entries.Entries = slices.DeleteFunc(entries.Entries, func(e report.Entry) bool { return e.Message == common.ErrReuseByLabel.Error() })
	if t.Problems = reportProblems(entries, root, values.Secret); len(t.Problems) > 0 {
		return t
	}
	switch config, newest := result.(types.Config); {
	case err != nil:
	case newest:
		t.Config = config
	case strings.HasPrefix(version.method, "ToMachineConfig"):
		var mc struct{ Spec ignition.MachineConfigSpec }
		if err = ignition.Convert(result, &mc); err == nil {
			err = json.Unmarshal(mc.Spec.Config, &t.Config)
		}
		t.Kargs, t.Problems = mc.Spec.Kargs(func(key string) *yaml.Node { return yamlpath.Descend(root, "openshift", util.Snake(key)) })
	default:
		err = ignition.Convert(result, &t.Config)
	}
	if err != nil {
		t.Problems.Add(problem.Invalid, yamldoc.Pos("", root), "Butane cannot translate the template: %v", err)
	}
	t.Config.Ignition.Version, t.Problems = cmp.Or(d.newer.spec, t.Config.Ignition.Version), append(t.Problems, d.problems...)
	return t
}

// runButane turns a panic into an error. Butane panics on an unknown boot_device layout, for example.
func runButane(config util.Config, method, folder string) (result any, entries report.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// Compression would cost more than the rest of a machine's rendering.
	return util.Translate(config, method, common.TranslateOptions{FilesDir: folder, NoResourceAutoCompression: true})
}

// maxProblems bounds what one template reports, since a loop can repeat one mistake many times.
const maxProblems = 100

// SecretMessage replaces a message that could show a secret.
const SecretMessage = "this entry is not valid, and the reason is hidden because it could show a secret; check the secret's text, and remove a final line break with trim"

// reportProblems turns Butane's errors and warnings into errors, as butane --strict does.
func reportProblems(r report.Report, root *yaml.Node, secret map[*yaml.Node]bool) problem.List {
	var problems problem.List
	for _, e := range r.Entries[:min(len(r.Entries), maxProblems)] {
		path := e.Context.Path
		message := ignition.Describe(e)
		for i := range len(path) + 1 {
			if secret[yamlpath.Descend(root, path[:i]...)] {
				message = SecretMessage
			}
		}
		problems.Add(problem.Invalid, yamldoc.Pos("", yamlpath.Descend(root, path...)), "%s", message)
	}
	return problems
}
