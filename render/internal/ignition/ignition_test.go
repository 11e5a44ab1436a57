package ignition

import (
	"strings"
	"testing"

	butaneutil "github.com/coreos/butane/base/util"
)

func TestDataURLAgreesWithButane(t *testing.T) {
	for plain := range 30 {
		for _, special := range []string{"\"", "{}", ":, /", "=\n", "é", "%"} {
			for n := range 12 {
				text := strings.Repeat("a", plain) + strings.Repeat(special, n)
				if want, _, _ := butaneutil.MakeDataURL([]byte(text), nil, false); *DataURL(text) != want {
					t.Fatalf("%q gives %s, want %s", text, *DataURL(text), want)
				}
			}
		}
	}
}
