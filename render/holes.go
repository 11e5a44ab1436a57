package render

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A hole is a scalar that holds at least one value.
type hole struct {
	node   *yaml.Node
	fields []field // several if it is anchored
	unit   bool    // systemd reads it
	karg   bool    // the kernel does
	late   lateKind
}

var unitFile = regexp.MustCompile(`/systemd/(system|user)/`)

func (s *shape) findHoles() {
	seen := map[*yaml.Node]int{}
	s.devices = map[string]bool{}
	for at, n := range scalars(s.root) {
		if !expand.HasToken(n.Value) {
			if lateFields[at.path] == lateDevice {
				s.devices[n.Value] = true
			}
			continue
		}
		if at.isKey {
			s.problems.Add(problem.Invalid, yamldoc.Pos("", n), "an action cannot make a key; write the key, inside an if where it is optional")
			continue
		}
		i, again := seen[n]
		if !again {
			i, seen[n] = len(s.holes), len(s.holes)
			s.holes = append(s.holes, hole{node: n, late: lateness(at)})
		}
		h := &s.holes[i]
		if h.fields = append(h.fields, at); h.late != lateness(at) {
			h.late = early
		}
		h.karg = h.karg || strings.Contains(at.path, "kernel_arguments")
		file := yamldoc.Get(at.entry, "path")
		h.unit = h.unit || lateFields[at.path] == lateUnit || at.key == "inline" && file != nil && unitFile.MatchString(file.Value)
	}
}

// filled is a shape's holes with one machine's values.
type filled struct {
	early  map[*yaml.Node]string // what Butane sees: values, and stand-ins for the late ones
	key    string                // the same, for the cache
	late   map[string]lateValue  // by stand-in
	secret map[*yaml.Node]bool   // scalars with a secret, and the entries around them
}

func (j *job) fill(f *fragment, s *shape) (result filled, ok bool) {
	if len(s.holes) == 0 {
		return result, true
	}
	f.values = make(map[*yaml.Node]string, len(s.holes))
	result.secret = map[*yaml.Node]bool{}
	size, ok := 0, true
	for _, h := range s.holes {
		text, secret, err := j.fillHole(f, h)
		if size += len(text) * len(h.fields); err == nil && size > yamldoc.MaxSize {
			j.fail(f.pos(h.node), "the template makes more than the limit of 16 MiB of text; make it smaller")
			return result, false
		}
		if e, placed := errors.AsType[*expand.Error](err); placed && e.Line > 0 {
			j.failTemplate(f.input, err)
		} else if err != nil {
			j.fail(f.pos(h.node), "%v", err)
		}
		ok = ok && err == nil
		if secret {
			for _, at := range h.fields {
				result.secret[h.node], result.secret[at.entry] = true, true
			}
		}
		f.values[h.node] = text
	}
	if result.early = maps.Clone(f.values); !j.eager {
		result.postpone(s, f.values)
	}
	var key []byte
	for _, h := range s.holes {
		text := result.early[h.node]
		key = strconv.AppendBool(strconv.AppendInt(key, int64(len(text)), 10), result.secret[h.node])
		key = append(key, text...)
	}
	result.key = string(key)
	return result, ok
}

// publicFields are shown in plans and messages, or are no text, so they take no secret.
var publicFields = []string{"variant", "version", "path", "name", "device", "devices", "target", "label", "format",
	"level", "compression", "uuid", "guid", "type_guid", "layout", "local", "contents_local", "ssh_authorized_keys_local",
	"kernel_arguments", "should_exist", "should_not_exist", "kernel_type", "extensions"}

func (j *job) fillHole(f *fragment, h hole) (text string, secret bool, err error) {
	text, err = f.out.Fill(h.node.Value, func(parts []expand.Part) error {
		for i, p := range parts {
			switch {
			case p.Value == nil:
			case p.Value.Origin&expand.Secret != 0:
				if secret = true; j.sealed {
					parts[i].Text = fitPlaceholder(parts, i, h, f.root)
				}
			case h.karg && strings.ContainsFunc(p.Text, func(r rune) bool { return unicode.IsSpace(r) || unfitForKarg(r) }):
				return fmt.Errorf("%.60q holds a space, a quote or a control character, so it cannot be part of one kernel argument; use replace, or range for several", p.Text)
			}
		}
		if h.unit {
			return escapeUnit(parts)
		}
		return nil
	})
	for _, at := range h.fields {
		switch {
		case err != nil:
		case secret && slices.Contains(publicFields, at.key):
			err = fmt.Errorf("%s cannot hold a secret, since plans show it; put the secret in a file's contents", at.key)
		case at.key != "inline" && !utf8.ValidString(text):
			err = fmt.Errorf("the value of %s is not UTF-8 text; only inline takes other bytes", at.key)
		case strings.HasPrefix(at.path, "storage.filesystems.") && strings.ContainsAny(text, "\r\n"):
			// Butane would write it into a mount unit.
			err = fmt.Errorf("the value of %s holds a line break; remove it", at.key)
		}
	}
	return text, secret, err
}
