package render

import (
	"slices"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/butane"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/yamlpath"
)

func referencedConfigs(c types.Config) []types.Resource {
	if c.Ignition.Config.Replace.Source == nil {
		return c.Ignition.Config.Merge
	}
	return append(slices.Clone(c.Ignition.Config.Merge), c.Ignition.Config.Replace)
}

const maxInlineDepth = 8

// inlineConfigs returns the configs that Ignition will find inside this one at
// first boot, at any depth. They stay where they are, but are checked like the rest.
func (j *job) inlineConfigs(c types.Config, fragments []*fragment, depth int) []*fragment {
	var found []*fragment
	for _, r := range referencedConfigs(c) {
		in := j.inlineResults.Get(inlineKey{r.Key(), util.NotEmpty(r.Compression)}, func() (inlineConfig, int) { return readInline(r) })
		if in.remote {
			continue
		}
		parent := fragmentWith(fragments, r.Key())
		f := &fragment{config: in.config, input: parent.input, kind: parent.kind, fixedPos: parent.fixedPos, secret: parent.containsSecret()}
		if parent.root != nil {
			f.fixedPos = parent.pos(yamlpath.Descend(parent.root, "ignition", "config"))
		}
		switch j.inlineSize += in.size; {
		case depth == maxInlineDepth || j.inlineSize > yamldoc.MaxSize:
			j.fail(f.fixedPos, "inline configs exceed the limit of %d levels or of 16 MiB; nest them less deeply, or make them smaller", maxInlineDepth)
			return found
		case in.errorText != "" && f.secret:
			j.fail(f.fixedPos, "%s", butane.SecretMessage)
		case in.errorText != "":
			j.fail(f.fixedPos, "an inline config here is not valid: %s", in.errorText)
		case f.secret && changesDisks(in.config.Storage):
			// A plan made without the age key could not see these devices.
			j.fail(f.fixedPos, "an inline config in a template that uses a secret must not change disks; move its disks, raid, luks and filesystems into a template")
		default:
			found = append(append(found, f), j.inlineConfigs(f.config, []*fragment{f}, depth+1)...)
		}
	}
	return found
}

func changesDisks(s types.Storage) bool {
	return len(s.Disks)+len(s.Raid)+len(s.Luks)+len(s.Filesystems) > 0
}

func (f *fragment) containsSecret() bool {
	return f.secret || f.out != nil && slices.ContainsFunc(f.out.Values, func(v expand.Value) bool { return v.Origin&expand.Secret != 0 })
}

type inlineKey struct {
	source     string
	compressed bool
}

type inlineConfig struct {
	config    types.Config
	remote    bool
	size      int
	errorText string
}

func readInline(r types.Resource) (inlineConfig, int) {
	data, ok, err := ignition.Contents(r)
	in := inlineConfig{remote: !ok, size: len(data)}
	if err != nil {
		in.errorText = err.Error()
	} else if ok {
		var problems problem.List
		in.config, problems = ignition.Parse(data, nil)
		if problems.Fatal() {
			in.errorText = problems.Errors()[0].Message
		}
	}
	return in, len(r.Key()) + 2*len(data)
}
