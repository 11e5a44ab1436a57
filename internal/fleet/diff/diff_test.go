package diff

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
)

func described(config string) description {
	d := description{}
	d.ignition("", []byte(config))
	return d
}

func TestConfigIsDecoded(t *testing.T) {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	if _, err := z.Write([]byte("one\ntwo\n")); err != nil || z.Close() != nil {
		t.Fatal(err)
	}
	b64 := func(data []byte) string { return "data:;base64," + base64.StdEncoding.EncodeToString(data) }
	got := described(fmt.Sprintf(`{
		"ignition": {"version": "3.4.0", "config": {"merge": [{"source": %q}]}},
		"storage": {"files": [
			{"path": "/packed", "mode": 420, "contents": {"source": %q, "compression": "gzip"}},
			{"path": "/plain", "append": [{"source": "data:,a%%20b"}]},
			{"path": "/binary", "contents": {"source": "data:,%%00"}},
			{"path": "/empty"},
			{"path": %q, "contents": {"source": "data:,commit"}}]},
		"systemd": {"units": [{"name": "a.service", "enabled": false, "contents": "[Unit]\n"}]}}`,
		b64([]byte(`{"storage": {"files": [{"path": "/inner", "mode": 384}]}}`)), b64(packed.Bytes()), receiptPath))
	want := description{
		"ignition.version":      "3.4.0\n",
		"merge[0]: file /inner": "mode: 0600\n",
		"file /packed":          "contents:\n  one\n  two\nmode: 0644\n",
		"file /plain":           "append[0]:\n  a b\n(no newline at the end)\n",
		"file /binary":          "contents: not shown, sha256 6e340b9cffb37a98\n",
		"file /empty":           "",
		"unit a.service":        "contents:\n  [Unit]\nenabled: false\n",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestChangedCredentialsAreHidden(t *testing.T) {
	for _, config := range []string{
		`{"passwd": {"users": [{"name": "core", "passwordHash": "SECRET"}]}}`,
		`{"storage": {"luks": [{"name": "a", "keyFile": {"source": "data:,SECRET"}}]}}`,
		`{"storage": {"files": [{"path": "/a", "contents": {"source": "https://u:SECRET@example.com/a"}}]}}`,
		`{"storage": {"files": [{"path": "/a", "contents": {"source": "https://example.com/a?token=SECRET"}}]}}`,
		`{"ignition": {"config": {"merge": [{"source": "https://example.com", "httpHeaders": [{"name": "A", "value": "SECRET"}]}]}}}`,
		`{"storage": {"luks": [{"name": "a", "clevis": {"tang": [{"url": "http://u:SECRET@example.com"}]}}]}}`,
		`{"storage": {"luks": [{"name": "a", "clevis": {"tang": [{"url": "http://example.com/?t=SECRET"}]}}]}}`,
		`{"storage": {"luks": [{"name": "a", "clevis": {"custom": {"config": "{\"url\":\"http://u:p@SECRET@example.com\"}"}}}]}}`,
		`{"kernelArguments": {"shouldExist": ["a=https://SECRET@example.com/a?b=SECRET"]}}`,
		`{"systemd": {"units": [{"name": "a.service", "contents": "Environment=P=http://u:SECRET@example.com"}]}}`,
		`{"ignition": {"proxy": {"httpsProxy": "http://u:SECRET@example.com"}}}`,
	} {
		changes := compare(described(config), described(strings.Replace(config, "SECRET", "SECRET2", 1)))
		if len(changes) != 1 || strings.Contains(changes[0].Diff, "SECRET") {
			t.Errorf("%s\ngave %q", config, changes)
		}
	}
}

func TestPlaceholdersReplaceWholeWords(t *testing.T) {
	values := []placeholder{{"node-1", "<hostname>"}, {"1", "<vars.rack>"}}
	got := withPlaceholders("node-1.example node-10 rack=1 mtu=1500", values)
	if want := "<hostname>.example node-10 rack=<vars.rack> mtu=1500"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPlaceholdersDoNotSplitIdenticalChanges(t *testing.T) {
	changes := []Change{{"file /a", "changed", "-tries=1\n+tries=2\n"}}
	var g grouper
	for _, rack := range []string{"1", "2", "3"} {
		g.add(outcome{effect: Wait, exact: newDetails(nil, changes, nil, nil), generic: newDetails(nil, changes, nil, []placeholder{{rack, "<vars.rack>"}})})
	}
	if groups := g.finish(); len(groups) != 1 || groups[0].Changes[0] != changes[0] {
		t.Errorf("got %v", groups)
	}
}

func TestMarkdownStaysText(t *testing.T) {
	const odd = "```\n</details><b>x</b> @team [a](b) \x1b[2J\r````\r# heading"
	report := Report{Revision: odd, Groups: []Group{{
		Effect: Wait, Machines: []Machine{{File: "facts/" + odd + ".json"}, {File: "facts/```.json"}},
		Changes: []Change{{odd, "changed", " ```\n ````\n+" + odd + "\n"}},
	}}}
	var html strings.Builder
	if err := goldmark.Convert([]byte(report.Markdown()), &html); err != nil {
		t.Fatal(err)
	}
	for tag, want := range map[string]int{"<pre>": 2, "<p>": 2, "<h1": 0, "<a ": 0, "<!--": 0, "\x1b": 0} {
		if got := strings.Count(html.String(), tag); got != want {
			t.Errorf("%d of %q, want %d, in\n%s", got, tag, want, &html)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	group := Group{Effect: Reinstall, Machines: make([]Machine, 10_000), Changes: []Change{{"file /a", "added", strings.Repeat("+é line\n", 50_000)}}}
	report := Report{Groups: []Group{group, group, group, group, group, group, group, group}}
	text := report.Markdown()
	if len(text) > 65_536 || strings.Count(text, "```")%2 != 0 || !strings.Contains(text, "80000 to reinstall") || !strings.Contains(text, "more groups left out") {
		t.Errorf("%d bytes, ending %q", len(text), text[len(text)-200:])
	}
}

func TestAConfigThatIgnitionAcceptsIsShown(t *testing.T) {
	got := described(`{"storage": {"files": [{"path": "/a", "mode": 1, "mode": 420, "user": {"name": "` + "\xe9" + `"}}]}}`)
	if !strings.Contains(got["file /a"], "mode: 0644") {
		t.Errorf("got %q", got)
	}
}
