package render

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/butane"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/yamlpath"
)

// fillValues computes the text of each scalar that contains an action.
func (j *job) fillValues(f *fragment, doc *butane.Document) (values butane.Values, ok bool) {
	values = butane.Values{Text: make(map[*yaml.Node]string, len(doc.Dynamic)), Secret: map[*yaml.Node]bool{}}
	size, ok := 0, true
	for _, s := range doc.Dynamic {
		text, secret, err := j.fillScalar(f, s)
		if size += len(text) * len(s.Fields); err == nil && size > yamldoc.MaxSize {
			j.fail(f.pos(s.Node), "the template's output exceeds the limit of 16 MiB; make it smaller")
			return values, false
		}
		if e, isExpand := errors.AsType[*expand.Error](err); isExpand && e.Line > 0 {
			j.failTemplate(f.input, err)
		} else if err != nil {
			j.fail(f.pos(s.Node), "%v", err)
		}
		ok = ok && err == nil
		if secret {
			for _, at := range s.Fields {
				values.Secret[s.Node], values.Secret[at.Entry] = true, true
			}
		}
		values.Text[s.Node] = text
	}
	f.secretTexts = secretTexts(doc, values)
	return values, ok
}

func secretTexts(doc *butane.Document, values butane.Values) map[string]bool {
	if len(values.Secret) == 0 {
		return nil
	}
	texts := map[string]bool{}
	for _, s := range doc.Dynamic {
		if !values.Secret[s.Node] {
			continue
		}
		texts[values.Text[s.Node]] = true
		for _, at := range s.Fields {
			if name := cmp.Or(yamldoc.Get(at.Entry, "path"), yamldoc.Get(at.Entry, "name")); name != nil && !strings.HasPrefix(at.Path, "passwd.") {
				texts[cmp.Or(values.Text[name], name.Value)] = true
			}
		}
	}
	return texts
}

var unitFilePath = regexp.MustCompile(`/systemd/(system|user)/`)

// isUnitText reports whether systemd reads the field.
func isUnitText(at yamlpath.Field) bool {
	if at.Key == "inline" {
		file := yamldoc.Get(at.Entry, "path")
		return file != nil && unitFilePath.MatchString(file.Value)
	}
	return at.Path == "systemd.units.contents" || at.Path == "systemd.units.dropins.contents"
}

func isKarg(at yamlpath.Field) bool { return strings.Contains(at.Path, "kernel_arguments") }

// publicFields are shown in plans and messages, or are not text, so they cannot contain a secret.
var publicFields = []string{"variant", "version", "path", "name", "device", "devices", "target", "label", "format",
	"level", "compression", "uuid", "guid", "type_guid", "layout", "local", "contents_local", "ssh_authorized_keys_local",
	"kernel_arguments", "should_exist", "should_not_exist", "kernel_type", "extensions"}

func (j *job) fillScalar(f *fragment, s butane.DynamicScalar) (text string, secret bool, err error) {
	inUnit, inKarg := slices.ContainsFunc(s.Fields, isUnitText), slices.ContainsFunc(s.Fields, isKarg)
	text, err = f.out.Fill(s.Node.Value, func(parts []expand.Part) error {
		for i, p := range parts {
			switch {
			case p.Value == nil:
			case p.Value.Origin&expand.Secret != 0:
				if secret = true; j.sealed {
					parts[i].Text = sealedSecret(parts, i, s.Fields[0], f.root)
				}
			case inKarg && strings.ContainsFunc(p.Text, func(r rune) bool { return unicode.IsSpace(r) || ignition.InvalidInKarg(r) }):
				return fmt.Errorf("%.60q contains a space, a quote or a control character, so it cannot be part of one kernel argument; use replace to remove it, or range to write several arguments", p.Text)
			}
		}
		if inUnit {
			return escapeUnit(parts)
		}
		return nil
	})
	for _, at := range s.Fields {
		switch {
		case err != nil:
		case secret && slices.Contains(publicFields, at.Key):
			err = fmt.Errorf("%s cannot hold a secret, since plans show it; put the secret in a file's contents", at.Key)
		case at.Key != "inline" && !utf8.ValidString(text):
			err = fmt.Errorf("the value of %s is not UTF-8 text; only inline can contain binary data", at.Key)
		case strings.HasPrefix(at.Path, "storage.filesystems.") && strings.ContainsAny(text, "\r\n"):
			// Butane would write it into a mount unit.
			err = fmt.Errorf("the value of %s contains a line break; remove it", at.Key)
		}
	}
	return text, secret, err
}
