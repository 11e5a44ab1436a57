package kargs

import (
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
