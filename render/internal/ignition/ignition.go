// Package ignition reads Ignition configs, and the MachineConfigs that wrap them.
// A config of any spec is held in the newest spec's types. Start with [Parse].
package ignition

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	butaneutil "github.com/coreos/butane/base/util"
	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/ignspec"
	"example.com/piezo/internal/text/inline"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/yamlpath"
)

// Parse validates a config and keeps the version that it declares. If root is not nil, it
// gives the positions. Ignition only warns of an unknown key; here that is an error.
func Parse(data []byte, root *yaml.Node) (types.Config, problem.List) {
	var problems problem.List
	at := func(path ...any) problem.Pos {
		if root == nil {
			return problem.Pos{}
		}
		return yamldoc.Pos("", yamlpath.Descend(root, path...))
	}
	version, _, _ := util.GetConfigVersion(data)
	config, entries, err := ignspec.Parse(data, version.String())
	for _, e := range entries.Entries {
		kind, pos := problem.Advice, at(e.Context.Path...)
		if e.Kind.IsFatal() || strings.HasPrefix(e.Message, "unused key") {
			kind = problem.Invalid
		}
		problems.Add(kind, pos, "%s", Describe(e))
	}
	switch {
	case errors.Is(err, ignerrors.ErrUnknownVersion):
		problems.Add(problem.Invalid, at("ignition", "version"), "piezo does not read Ignition spec %s; use a stable version from 3.0.0 to %s", version, ignspec.Newest)
	case err != nil && !problems.Fatal():
		problems.Add(problem.Invalid, at(), "this is not an Ignition config: %v; it needs at least ignition.version", err)
	}
	config.Ignition.Version = version.String()
	return config, problems
}

// Contents decodes a resource whose source is a data URL; ok is false for any other.
func Contents(r types.Resource) (data []byte, ok bool, err error) {
	if len(r.Key()) < 5 || !strings.EqualFold(r.Key()[:5], "data:") {
		return nil, false, nil
	}
	gzipped := util.NotEmpty(r.Compression)
	data, err = inline.Decode("data:"+r.Key()[5:], gzipped, yamldoc.MaxSize)
	if gzipped && len(data) > yamldoc.MaxSize {
		return nil, true, yamldoc.ErrTooLarge
	}
	return data, true, err
}

// DataURL encodes contents as Butane does.
func DataURL(contents string) *string {
	// Butane takes the shorter of two encodings, and is slow to escape. Often base64 is sure to win.
	escapedLength := len(contents)
	for _, c := range []byte(`"{}:, /=` + "\n") {
		escapedLength += 2 * strings.Count(contents, string(c))
	}
	if len(";base64")+base64.StdEncoding.EncodedLen(len(contents)) < escapedLength {
		return new("data:;base64," + base64.StdEncoding.EncodeToString([]byte(contents)))
	}
	url, _, _ := butaneutil.MakeDataURL([]byte(contents), nil, false) // only compression can fail
	return &url
}

// Describe puts the field's name before the library's message.
func Describe(e report.Entry) string {
	var keys []string
	for _, step := range e.Context.Path {
		if key, ok := step.(string); ok {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return e.Message
	}
	return strings.Join(keys, ".") + ": " + e.Message
}

// Convert copies between types that have the same JSON form.
func Convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}
