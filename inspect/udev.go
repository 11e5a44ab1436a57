package inspect

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/piezo/internal/clock"
)

const (
	udevData  = "/run/udev/data"
	udevQueue = "/run/udev/queue" // exists while udev has events to work through

	udevPatience = 2 * time.Minute  // for a queue that does not drain
	udevGrace    = 10 * time.Second // for a record that an idle udev has not written
)

// A record is what udev's database holds on one device.
type record struct {
	found bool
	links []string
	props map[string]string
}

func (t tree) record(id string) record {
	text, err := t.read(udevData + "/" + id)
	if err != nil {
		return record{}
	}
	return parseRecord(text)
}

func parseRecord(text string) record {
	r := record{props: make(map[string]string, strings.Count(text, "\n"))}
	for line := range strings.Lines(text) {
		switch kind, rest, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ":"); kind {
		case "S":
			r.links = append(r.links, "/dev/"+rest)
		case "E":
			key, value, _ := strings.Cut(rest, "=")
			r.props[key] = value
		}
	}
	// udev writes a first draft before it has run all its rules.
	r.found = strings.TrimSpace(text) != "" && r.props["ID_PROCESSING"] != "1"
	return r
}

// decoded prefers the property's _ENC twin, in which udev replaced no characters.
func (r record) decoded(key string) string {
	if encoded, ok := r.props[key+"_ENC"]; ok {
		return unescape(encoded, `\x`, 2, 16)
	}
	return r.props[key]
}

// unescape undoes udev's \x20 and the mount table's \040.
func unescape(s, mark string, digits, base int) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, mark)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		s = after
		if c, err := strconv.ParseUint(s[:min(digits, len(s))], base, 8); err == nil && len(s) >= digits {
			out.WriteByte(byte(c))
			s = s[digits:]
		} else {
			out.WriteString(mark)
		}
	}
}

func (r record) volume() Volume {
	return Volume{FSType: r.props["ID_FS_TYPE"], FSLabel: r.decoded("ID_FS_LABEL"), FSUUID: r.props["ID_FS_UUID"]}
}

// settled scans the block devices once udev has finished with them. A device
// that udev never gets to is returned all the same, without a record.
func (m *machine) settled(ctx context.Context) (blocks, error) {
	if err := m.stat(udevData); err != nil {
		return nil, m.missing("udev's database", udevData, "run where udev does, and give a container -v /run/udev:/run/udev", err)
	}
	if !m.real() {
		return m.scan()
	}
	return m.waitForUdev(ctx)
}

func (m *machine) waitForUdev(ctx context.Context) (blocks, error) {
	start := time.Now()
	busy, told := start, false
	for {
		late := time.Since(start) >= udevPatience
		if m.exists(udevQueue) && !late {
			busy = time.Now()
		} else {
			found, err := m.scan()
			waiting := slices.ContainsFunc(found, func(b *block) bool { return b.isDisk() && !b.probed() })
			if err != nil || late || !m.exists(udevQueue) && (!waiting || time.Since(busy) >= udevGrace) {
				return found, err
			}
		}
		if !told && time.Since(start) > time.Second {
			m.Waiting("udev to finish with the disks")
			told = true
		}
		if err := clock.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}
