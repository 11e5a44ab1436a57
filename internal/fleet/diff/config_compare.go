package diff

import (
	"bytes"
	"slices"
	"strings"
	"sync"
)

// A configComparer compares Ignition configs. Decoding a config takes much longer
// than rendering it, so it decodes only the entries whose bytes differ, and
// remembers the result for the next machine. It is safe for concurrent use.
type configComparer struct {
	mu    sync.Mutex
	known map[[2]string][]Change
	size  int // of the keys in known
}

const maxRemembered = 32 << 20

func (c *configComparer) compare(before, after []byte) []Change {
	if bytes.Equal(before, after) {
		return nil
	}
	before, after = withoutEqualParts(before, after, 0)
	key := [2]string{string(before), string(after)}
	c.mu.Lock()
	changes, ok := c.known[key]
	c.mu.Unlock()
	if ok {
		return changes
	}
	old, now := description{}, description{}
	old.ignition("", before)
	now.ignition("", after)
	changes = compare(old, now)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += len(before) + len(after); c.known == nil || c.size > maxRemembered {
		c.known, c.size = map[[2]string][]Change{}, 0
	}
	c.known[key] = changes
	return changes
}

// namedLists has the keys of configLists as they start a member of a JSON object, such as `"files":[`.
var namedLists = func() (prefixes [][]byte) {
	for name := range configLists {
		_, field, _ := strings.Cut(name, ".")
		prefixes = append(prefixes, []byte(`"`+field+`":[`))
	}
	return prefixes
}()

// withoutEqualParts removes from two configs the sections (depth 0), fields (1) and list
// entries (2) that are in both, and the receipt. It needs compact JSON, as render writes it.
func withoutEqualParts(before, after []byte, depth int) ([]byte, []byte) {
	old, now := splitJSON(before), splitJSON(after)
	old, now = subtract(old, now)
	if depth == 2 {
		isReceipt := func(entry []byte) bool {
			return len(entry) < 4096 && bytes.Contains(entry, []byte(`"path":"`+receiptPath+`"`))
		}
		old, now = slices.DeleteFunc(old, isReceipt), slices.DeleteFunc(now, isReceipt)
	} else {
		for i, member := range old {
			start := member[:bytes.IndexByte(member, ':')+2] // the key and the opening bracket
			j := slices.IndexFunc(now, func(other []byte) bool { return bytes.HasPrefix(other, start) })
			descend := depth == 0 && bytes.HasSuffix(start, []byte("{")) ||
				depth == 1 && slices.ContainsFunc(namedLists, func(prefix []byte) bool { return bytes.Equal(prefix, start) })
			if j >= 0 && descend {
				key := start[:len(start)-1]
				a, b := withoutEqualParts(member[len(key):], now[j][len(key):], depth+1)
				old[i], now[j] = slices.Concat(key, a), slices.Concat(key, b)
			}
		}
	}
	join := func(whole []byte, parts [][]byte) []byte {
		return slices.Concat(whole[:1], bytes.Join(parts, []byte(",")), whole[len(whole)-1:])
	}
	return join(before, old), join(after, now)
}

// subtract removes the parts that are in both lists in the same order. A part that has
// moved stays in both results, and is found to be equal when it is decoded.
func subtract(old, now [][]byte) (onlyOld, onlyNow [][]byte) {
	for _, part := range old {
		if i := slices.IndexFunc(now, func(other []byte) bool { return bytes.Equal(part, other) }); i < 0 {
			onlyOld = append(onlyOld, part)
		} else {
			onlyNow, now = append(onlyNow, now[:i]...), now[i+1:]
		}
	}
	return onlyOld, append(onlyNow, now...)
}

// splitJSON returns the members of a valid JSON object, or the elements of an array.
// It skips over strings, which is many times faster than encoding/json.
func splitJSON(data []byte) (parts [][]byte) {
	depth, start := 0, 1
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for escaped := true; escaped; {
				i += 1 + bytes.IndexByte(data[i+1:], '"')
				escaped = (i-len(bytes.TrimRight(data[:i], `\`)))%2 == 1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 && i > start {
				parts = append(parts, data[start:i])
			}
		case ',':
			if depth == 1 {
				parts, start = append(parts, data[start:i]), i+1
			}
		}
	}
	return parts
}
