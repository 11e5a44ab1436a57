package match

import (
	"strings"
	"testing"
)

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"960GB", ">= 1.92 TB", "1GiB..2TiB", "!=0B", "240", "1..", "1e9B"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		s, err := parseInterval(typed, parseSize)
		if err != nil {
			return
		}
		if !strings.HasSuffix(strings.ToLower(strings.TrimSpace(typed)), "b") {
			t.Errorf("%q passed without a unit", typed)
		}
		if s.Min > s.Max || s.bare && !s.has(s.Min) {
			t.Errorf("%q gave %+v", typed, s)
		}
	})
}
