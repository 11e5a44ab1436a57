package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The page is searched by message, so a reworded message must not leave it behind.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	repo := os.DirFS("../..")
	var source strings.Builder
	err := fs.WalkDir(repo, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(repo, name)
		source.Write(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	page, err := fs.ReadFile(repo, "docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	quoted := regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(string(page), -1)
	if len(quoted) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, q := range quoted {
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(q[1]), "…", ".*")).MatchString(source.String()) {
			t.Errorf("no message reads %q", q[1])
		}
	}
}
