package diff

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/piezo/internal/text/inline"
)

const (
	receiptPath = "/etc/piezo/receipt.json"
	maxShown    = 1 << 20 // bytes of a file's contents
)

// An object is a piece of an Ignition config. It is walked as plain JSON so that
// no field, of any spec version, can change without being shown.
type object = map[string]any

// configLists gives, for each list in a config, the word for an entry and the field that identifies it.
var configLists = map[string]struct{ noun, key string }{
	"storage.files":       {"file", "path"},
	"storage.directories": {"directory", "path"},
	"storage.links":       {"link", "path"},
	"storage.disks":       {"partitions of", "device"},
	"storage.filesystems": {"filesystem", "device"},
	"storage.raid":        {"raid", "name"},
	"storage.luks":        {"luks", "name"},
	"systemd.units":       {"unit", "name"},
	"passwd.users":        {"user", "name"},
	"passwd.groups":       {"group", "name"},
}

// ignition adds a config's entries, with prefix before their names.
func (d description) ignition(prefix string, config []byte) {
	var sections map[string]object
	if err := json.Unmarshal(config, &sections, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		d[prefix+"config"] = hidden(string(config)) + "\n"
		return
	}
	for section, fields := range sections {
		for field, value := range fields {
			name := section + "." + field
			list, _ := value.([]any)
			kind, known := configLists[name]
			if !known {
				d.value(prefix+name, "", value)
				continue
			}
			for _, entry := range list {
				entry, _ := entry.(object)
				if entry[kind.key] == receiptPath {
					continue
				}
				item := fmt.Sprintf("%s%s %v", prefix, kind.noun, entry[kind.key])
				delete(entry, kind.key)
				d[item] = ""
				d.value(item, "", entry)
			}
		}
	}
}

// value adds a line for each scalar below v, and the lines of any contents.
func (d description) value(item, key string, v any) {
	switch v := v.(type) {
	case object:
		if source, _ := v["source"].(string); strings.HasPrefix(source, "data:") && key != "keyFile" {
			data := decode(source, v["compression"] == "gzip")
			if item == "ignition.config" {
				d.ignition(key+": ", data)
				return
			}
			d.contents(item, key, data)
			return
		}
		for _, field := range slices.Sorted(maps.Keys(v)) {
			d.value(item, strings.TrimPrefix(key+"."+field, "."), v[field])
		}
	case []any:
		for i, element := range v {
			if _, ok := element.(object); ok {
				d.value(item, fmt.Sprintf("%s[%d]", key, i), element)
			} else {
				d.value(item, key, element)
			}
		}
	case string:
		d.text(item, key, v)
	case float64:
		if key == "mode" {
			d.line(item, "mode: %04o", int(v))
		} else {
			d.text(item, key, fmt.Sprintf("%.0f", v))
		}
	case bool:
		d.text(item, key, fmt.Sprint(v))
	}
}

func (d description) text(item, key, text string) {
	switch {
	case text == "":
	case key == "":
		d.line(item, "%s", text)
	case key == "passwordHash", key == "keyFile.source", strings.Contains(key, "httpHeaders") && strings.HasSuffix(key, ".value"):
		d.line(item, "%s: %s", key, hidden(text))
	case strings.HasSuffix(key, "source"), strings.HasSuffix(key, "Proxy"):
		d.line(item, "%s: %s", key, withoutCredentials(text))
	case strings.HasSuffix(key, "contents"):
		d.contents(item, key, []byte(text))
	default:
		d.line(item, "%s: %s", key, text)
	}
}

func (d description) contents(item, key string, data []byte) {
	if len(data) > maxShown || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		d.line(item, "%s: not shown, sha256 %.8x", key, sha256.Sum256(data))
		return
	}
	var text strings.Builder
	for line := range bytes.Lines(data) {
		text.WriteString("  ")
		text.Write(line)
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		text.WriteString("\n(no newline at the end)\n")
	}
	d[item] += key + ":\n" + hideUsers(text.String())
}

// decode returns a data URL's bytes. If the data is too large or damaged, it returns
// the URL itself marked as binary, so that only its hash is shown.
func decode(source string, gzipped bool) []byte {
	data, err := inline.Decode(source, gzipped, maxShown)
	if err != nil || gzipped && len(data) > maxShown {
		return append([]byte{0}, source...)
	}
	return data
}
