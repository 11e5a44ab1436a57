package render

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

// oldestSpec is the least that piezo writes.
const oldestSpec = "3.2.0"

func newestSpec(parts []*fragment) string {
	spec := oldestSpec
	for _, f := range parts {
		spec = max(spec, f.config.Ignition.Version) // each is 3.N.0 with one digit
	}
	return spec
}

// A literal is a base, pool or MachineConfig file. It has no template actions.
type literal struct {
	fragments []fragment
	err       error        // in reading the file
	problems  problem.List // with no file name
}

func (j *job) literal(in rules.Input, role string) []*fragment {
	l := j.literals.get(j.key(in, role), func() (*literal, int) {
		data, err := readFile(in.Root, "", in.Path)
		l := &literal{err: err}
		switch data = yamldoc.Text(data); {
		case err != nil:
		case role == baseRole:
			l.readBase(data)
		default:
			l.readManifests(data, role)
		}
		return l, 8 * len(data)
	})
	if l.err != nil {
		j.fail(in.Pos, "cannot read the %s %s: %v", role, in.Name, l.err)
	}
	j.adopt(&fragment{input: in}, l.problems)
	parts := make([]*fragment, len(l.fragments))
	for i, f := range l.fragments {
		f.input, f.role = in, role
		parts[i] = &f
	}
	return parts
}

func (l *literal) readBase(data []byte) {
	var root *yaml.Node
	// YAML gives the lines of JSON too. Without them, problems name just the file.
	if docs, _ := yamldoc.Parse("", data); len(docs) == 1 {
		root = docs[0]
	}
	if yamldoc.Get(root, "variant") != nil {
		l.problems.Add(problem.Invalid, yamldoc.Pos("", root), "this is Butane, not an Ignition config; list it under templates")
		return
	}
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &struct{}{})); ok {
		line := 1 + bytes.Count(data[:max(e.Offset-1, 0)], []byte("\n"))
		l.problems.Add(problem.Invalid, problem.Pos{Line: line}, "invalid JSON: %v; a base is an Ignition config, such as worker.ign", e)
		return
	}
	config, problems := parseIgnition(data, root)
	if l.problems = problems; !problems.Fatal() {
		l.fragments = []fragment{{config: config, root: root}}
	}
}

// parseIgnition keeps the version that the config declares. Of Ignition's
// warnings, only an unknown key is an error: the others lose nothing.
func parseIgnition(data []byte, root *yaml.Node) (types.Config, problem.List) {
	var problems problem.List
	at := func(path ...any) problem.Pos {
		if root == nil {
			return problem.Pos{}
		}
		return yamldoc.Pos("", descend(root, path...))
	}
	config, entries, err := v3_5.ParseCompatibleVersion(data)
	for _, e := range entries.Entries {
		kind, pos := problem.Advice, at(e.Context.Path...)
		if e.Kind.IsFatal() || strings.HasPrefix(e.Message, "unused key") {
			kind = problem.Invalid
		}
		problems.Add(kind, pos, "%s", describe(e))
	}
	version, _, _ := util.GetConfigVersion(data)
	switch {
	case errors.Is(err, ignerrors.ErrUnknownVersion):
		problems.Add(problem.Invalid, at("ignition", "version"), "piezo does not read Ignition spec %s; use a stable one from 3.0.0 to %s", version, types.MaxVersion)
	case err != nil && !problems.Fatal():
		problems.Add(problem.Invalid, at(), "this is not an Ignition config: %v; it needs at least ignition.version", err)
	}
	config.Ignition.Version = version.String()
	return config, problems
}

// contents decodes a resource whose source is a data URL; ok is false for any other.
func contents(r types.Resource) (data []byte, ok bool, err error) {
	if len(r.Key()) < 5 || !strings.EqualFold(r.Key()[:5], "data:") {
		return nil, false, nil
	}
	url, err := dataurl.DecodeString("data:" + r.Key()[5:])
	if err != nil {
		return nil, true, err
	}
	if util.NilOrEmpty(r.Compression) {
		return url.Data, true, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(url.Data))
	if err != nil {
		return nil, true, err
	}
	data, err = yamldoc.Read(reader)
	return data, true, err
}
