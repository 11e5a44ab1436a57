package kargs

import (
	"slices"
	"strings"
	"testing"
)

func TestJoin(t *testing.T) {
	for lists, want := range map[string]string{
		"a b a":               "a b a",
		"quiet x=1 | y quiet": "quiet x=1 y",
		"x=1 | x=2 | x=1":     "x=1 x=2 x=1",
		"x=1 | y x=1 x=1":     "x=1 y x=1 x=1",
		"console=tty0 console=ttyS0 | console=tty0":                                         "console=tty0 console=ttyS0 console=tty0",
		"hugepagesz=1G hugepages=4 | a | hugepagesz=1G hugepages=4":                         "hugepagesz=1G hugepages=4 a",
		"hugepagesz=1G hugepages=4 | hugepagesz=2M hugepages=4":                             "hugepagesz=1G hugepages=4 hugepagesz=2M hugepages=4",
		"hugepagesz=1G hugepages=4 hugepagesz=2M hugepages=512 | hugepagesz=1G hugepages=8": "hugepagesz=1G hugepages=4 hugepagesz=2M hugepages=512 hugepagesz=1G hugepages=8",
	} {
		var split [][]string
		for list := range strings.SplitSeq(lists, "|") {
			split = append(split, strings.Fields(list))
		}
		if got := strings.Join(Join(split...), " "); got != want {
			t.Errorf("%s: got %s, want %s", lists, got, want)
		}
	}
}

func FuzzJoin(f *testing.F) {
	f.Add("hugepagesz=1G hugepages=4 hugepagesz=2M hugepages=512", "hugepagesz=1G hugepages=8")
	f.Add("console=tty0 quiet console=ttyS0", "quiet console=tty0")
	f.Fuzz(func(t *testing.T, a, b string) {
		first, second := strings.Fields(a), strings.Fields(b)
		joined := Join(first, second)
		if !slices.Equal(joined[:len(first)], first) {
			t.Fatalf("%q does not start with the first list", joined)
		}
		// The kernel takes the last value of most arguments, so the later list must decide it.
		got := byName(joined)
		for key, args := range byName(second) {
			if got[key][len(got[key])-1] != args[len(args)-1] {
				t.Fatalf("the last %s in %q is not the second list's", key, joined)
			}
		}
	})
}
