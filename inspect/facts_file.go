package inspect

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// ReadFile reads recorded or hand-written facts, in JSON or YAML, and normalizes
// them as [Machine] does. Its errors name the file and line.
func ReadFile(path string) (*Facts, error) {
	data, err := yamldoc.ReadStream(path)
	if err != nil {
		return nil, invalid(path, "cannot read these facts: %v; record a machine with \"piezo inspect -o json\"", problem.Cause(err))
	}
	return Parse(path, data)
}

// Parse is [ReadFile] for facts in memory; name is for messages.
func Parse(name string, data []byte) (*Facts, error) {
	if len(data) > yamldoc.MaxSize {
		return nil, invalid(name, "the file is larger than the limit of 16 MiB; is it a facts file?")
	}
	facts := new(Facts)
	data = yamldoc.Text(data)
	if !decodeJSON(data, facts) {
		*facts = Facts{}
		if err := decodeYAML(name, data, facts); err != nil {
			return nil, err
		}
	}
	if facts.Version = 0; reflect.ValueOf(facts).Elem().IsZero() {
		return nil, invalid(name, "the file contains no facts; record a machine with \"piezo inspect -o json\"")
	}
	facts.normalize()
	if facts.Assumed() && facts.Source != SourceBMC && facts.Source != SourceSample {
		return nil, invalid(name, "source is %q; it must be %q or %q, or be left out", facts.Source, SourceBMC, SourceSample)
	}
	if err := cmp.Or(
		nameDevices(name, "disk", facts.Disks, func(d *Disk) *string { return &d.Name }),
		nameDevices(name, "port", facts.NICs, func(n *NIC) *string { return &n.Name }),
	); err != nil {
		return nil, err
	}
	// Sort again: names break ties, and some devices have just been named.
	slices.SortFunc(facts.Disks, CompareDisks)
	slices.SortFunc(facts.NICs, CompareNICs)
	return facts, nil
}

// nameDevices names the devices that have no name, and refuses a name that is used twice.
func nameDevices[T any](file, kind string, devices []T, nameOf func(*T) *string) error {
	taken := make(map[string]bool, len(devices))
	for i := range devices {
		name := nameOf(&devices[i])
		if *name == "" {
			*name = kind + strconv.Itoa(i+1)
		}
		if taken[*name] {
			return invalid(file, "two %ss are named %q; give each a name of its own", kind, *name)
		}
		taken[*name] = true
	}
	return nil
}

// The library is the coming encoding/json/v2, which takes half the time. With these options it accepts what encoding/json does.
var jsonOptions = json.JoinOptions(json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// decodeJSON reads JSON as piezo writes it, much faster than decodeYAML.
// It returns false for anything else, so that decodeYAML can report line numbers.
func decodeJSON(data []byte, facts *Facts) bool {
	if bytes.Count(data, []byte(",")) > maxEntries {
		return false
	}
	facts.Disks = slices.Grow(facts.Disks, min(bytes.Count(data, []byte(`"content":`)), 64)) // growing it disk by disk is slow
	if json.Unmarshal(data, facts, jsonOptions) != nil || facts.Version != Version {
		return false
	}
	for _, nic := range facts.NICs {
		if _, ok := canonicalMAC(nic.MAC); !ok {
			return false
		}
	}
	return true
}

func invalid(file, format string, args ...any) error {
	return problem.New(problem.Invalid, problem.Pos{File: file}, format, args...)
}
