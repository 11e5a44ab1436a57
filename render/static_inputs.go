package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/ignspec"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/repo"
	"example.com/piezo/rules"
)

// oldestSpec is the oldest Ignition spec that piezo writes.
const oldestSpec = "3.2.0"

func newestSpec(fragments []*fragment) string {
	spec := oldestSpec
	for _, f := range fragments {
		spec = max(spec, f.config.Ignition.Version) // each is 3.N.0 with one digit
	}
	return spec
}

// dropSpecialModeBits keeps the meaning of older inputs in a config of spec 3.6.0,
// where the setuid, setgid and sticky bits would suddenly take effect.
func dropSpecialModeBits(fragments []*fragment, spec string) {
	drop := func(mode **int) {
		if *mode != nil {
			*mode = new(**mode & 0o777)
		}
	}
	for _, f := range fragments {
		if s := &f.config.Storage; spec == ignspec.Newest && f.config.Ignition.Version != spec && f.kind != templateKind {
			s.Files, s.Directories = slices.Clone(s.Files), slices.Clone(s.Directories)
			for i := range s.Files {
				drop(&s.Files[i].Mode)
			}
			for i := range s.Directories {
				drop(&s.Directories[i].Mode)
			}
		}
	}
}

// A staticInput is a base, pool or MachineConfig file. Unlike a template, it has no actions.
type staticInput struct {
	fragments []fragment
	err       error        // in reading the file
	problems  problem.List // with no file name
}

func (j *job) readStatic(in rules.Input, kind string) []*fragment {
	s := j.staticInputs.Get(j.key(in, kind), func() (*staticInput, int) {
		data, err := repo.Folder{Root: in.Root}.Read(in.Path)
		s := &staticInput{err: err}
		switch data = yamldoc.Text(data); {
		case err != nil:
		case kind == baseKind:
			s.readBase(data)
		default:
			s.readManifests(data, kind)
		}
		return s, 8 * len(data)
	})
	if s.err != nil {
		j.fail(in.Pos, "cannot read the %s %s: %v", kind, in.Name, s.err)
	}
	j.addProblems(&fragment{input: in}, s.problems)
	fragments := make([]*fragment, len(s.fragments))
	for i, f := range s.fragments {
		f.input, f.kind = in, kind
		fragments[i] = &f
	}
	return fragments
}

func (s *staticInput) readBase(data []byte) {
	var root *yaml.Node
	// JSON is also YAML, whose parser records line numbers.
	if docs, _ := yamldoc.Parse("", data); len(docs) == 1 {
		root = docs[0]
	}
	if yamldoc.Get(root, "variant") != nil {
		s.problems.Add(problem.Invalid, yamldoc.Pos("", root), "this is Butane, not an Ignition config; list it under templates")
		return
	}
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &struct{}{})); ok {
		line := 1 + bytes.Count(data[:max(e.Offset-1, 0)], []byte("\n"))
		s.problems.Add(problem.Invalid, problem.Pos{Line: line}, "invalid JSON: %v; a base is an Ignition config, such as worker.ign", e)
		return
	}
	config, problems := ignition.Parse(data, root)
	if s.problems = problems; !problems.Fatal() {
		s.fragments = []fragment{{config: config, root: root}}
	}
}
