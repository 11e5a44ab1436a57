package diff

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

func TestSkippingEqualEntriesLosesNoChange(t *testing.T) {
	const a, b = `{"path":"/a","contents":{"source":"data:,\"],[\\"}}`, `{"path":"/b","mode":420}`
	configs := []string{
		`{}`,
		`{"ignition":{"version":"3.4.0"},"storage":{"files":[` + a + `,` + b + `]}}`,
		`{"ignition":{"version":"3.5.0"},"storage":{"files":[` + b + `,` + a + `]}}`,
		`{"storage":{"files":[` + a + `,{"path":"/b","mode":384}],"links":[` + b + `]}}`,
		`{"storage":{"files":[` + a + `,{"path":"` + receiptPath + `"}]},"systemd":{"units":[{"name":"a.service"}]}}`,
		`{"kernelArguments":{"shouldExist":["a","b"]}}`,
		`{"kernelArguments":{"shouldExist":["b","a","c"]}}`,
	}
	var comparer configComparer
	for _, before := range slices.Repeat(configs, 2) { // the second time, the results are remembered
		for _, after := range configs {
			if got, want := comparer.compare([]byte(before), []byte(after)), compare(described(before), described(after)); !slices.Equal(got, want) {
				t.Errorf("%s\n%s\ngot  %q\nwant %q", before, after, got, want)
			}
		}
	}
}

func FuzzSplitJSON(f *testing.F) {
	for _, seed := range []string{`[]`, `[1,[2,3],{"a":"]"}]`, `["\\","\",\\\"",""]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var compact bytes.Buffer
		var want []json.RawMessage
		if json.Compact(&compact, data) != nil || json.Unmarshal(compact.Bytes(), &want) != nil {
			t.Skip("not a JSON array")
		}
		if got := splitJSON(compact.Bytes()); !slices.EqualFunc(got, want, func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
