package render

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/expand"
	"example.com/piezo/internal/problem"
	"example.com/piezo/internal/yamldoc"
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
	if data, err = io.ReadAll(io.LimitReader(reader, yamldoc.MaxSize+1)); len(data) > yamldoc.MaxSize {
		err = yamldoc.ErrTooLarge
	}
	return data, true, err
}

func inlineCandidates(c types.Config) []types.Resource {
	if c.Ignition.Config.Replace.Source == nil {
		return c.Ignition.Config.Merge
	}
	return append(slices.Clone(c.Ignition.Config.Merge), c.Ignition.Config.Replace)
}

const maxInlineDepth = 8

// inlineConfigs returns the configs that Ignition will find inside this one at
// first boot, at any depth. They stay where they are, but are checked like the rest.
func (j *job) inlineConfigs(c types.Config, parts []*fragment, depth int) []*fragment {
	var found []*fragment
	for _, r := range inlineCandidates(c) {
		in := j.inlines.get(inlineKey{r.Key(), util.NotEmpty(r.Compression)}, func() (inlineConfig, int) { return readInline(r) })
		if in.remote {
			continue
		}
		parent := owner(parts, r.Key())
		f := &fragment{config: in.config, input: parent.input, role: parent.role, at: parent.at, secret: parent.holdsSecret()}
		if parent.root != nil {
			f.at = parent.pos(descend(parent.root, "ignition", "config"))
		}
		switch j.inlineSize += in.size; {
		case depth == maxInlineDepth || j.inlineSize > yamldoc.MaxSize:
			j.fail(f.at, "inline configs pass the limit of %d levels or of 16 MiB; flatten them", maxInlineDepth)
			return found
		case in.fault != "" && f.secret:
			j.fail(f.at, "%s", secretMessage)
		case in.fault != "":
			j.fail(f.at, "Ignition could not use an inline config here: %s", in.fault)
		case f.secret && touchesDisks(in.config.Storage):
			// A plan names devices, and without the key it would not see these.
			j.fail(f.at, "an inline config beside a secret may not touch disks; move its disks, raid, luks and filesystems into a template")
		default:
			found = append(append(found, f), j.inlineConfigs(f.config, []*fragment{f}, depth+1)...)
		}
	}
	return found
}

func touchesDisks(s types.Storage) bool {
	return len(s.Disks)+len(s.Raid)+len(s.Luks)+len(s.Filesystems) > 0
}

func (f *fragment) holdsSecret() bool {
	return f.secret || f.out != nil && slices.ContainsFunc(f.out.Values, func(v expand.Value) bool { return v.Origin&expand.Secret != 0 })
}

type inlineKey struct {
	source     string
	compressed bool
}

type inlineConfig struct {
	config types.Config
	remote bool
	size   int
	fault  string
}

func readInline(r types.Resource) (inlineConfig, int) {
	data, ok, err := contents(r)
	in := inlineConfig{remote: !ok, size: len(data)}
	if err != nil {
		in.fault = err.Error()
	} else if ok {
		var problems problem.List
		in.config, problems = parseIgnition(data, nil)
		if i := slices.IndexFunc(problems, func(p problem.Problem) bool { return !p.Warning }); i >= 0 {
			in.fault = problems[i].Message
		}
	}
	return in, len(r.Key()) + 2*len(data)
}
