package render

import (
	"slices"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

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
		if problems.Fatal() {
			in.fault = problems.Errors()[0].Message
		}
	}
	return in, len(r.Key()) + 2*len(data)
}
