package explain

import (
	"regexp"
	"strings"
	"testing"
)

var consoleText = regexp.MustCompile(`\A([ -~]{0,80}\n)*\z`)

func FuzzPage(f *testing.F) {
	f.Add("sda", "a few words")
	f.Add(strings.Repeat("n", 100), strings.Repeat("/dev/disk/by-id", 20)+" "+strings.Repeat("word ", 50))
	f.Add("\x1b[2J", "Größe…\r\n\xff\u202e'")
	f.Add("", strings.Repeat(" ", 200)+"x")
	f.Fuzz(func(t *testing.T, name, text string) {
		var p Page
		p.Paragraph("%s", text)
		squeeze := strings.NewReplacer(" ", "", "\n", "").Replace
		if squeeze(p.String()) != squeeze(toASCII(text)) {
			t.Errorf("wrapping changed %q to %q", text, p.String())
		}
		p.entries([]entry{{name, []string{text, name}}, {text, nil}})
		p.Table([][]string{{"A", "B", "C", "D"}, {name, text, name, text}})
		if !consoleText.MatchString(p.String()) {
			t.Errorf("not 80 columns of ASCII:\n%s", p.String())
		}
	})
}

func TestSize(t *testing.T) {
	for bytes, want := range map[uint64]string{0: "0 B", 240057409536: "240 GB", 1920383410176: "1.92 TB", 8001563222016: "8 TB", 100e9: "100 GB", 10e12: "10 TB"} {
		if got := size(bytes); got != want {
			t.Errorf("size(%d) = %q, want %q", bytes, got, want)
		}
	}
}
