package importer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"
	"pgregory.net/rapid"

	"example.com/piezo/internal/text/expand"
)

// decodeAll replaces each data URL below v by its contents.
func decodeAll(t fataler, v reflect.Value) {
	if r, ok := v.Addr().Interface().(*types.Resource); ok && r.Source != nil && strings.HasPrefix(*r.Source, "data:") {
		url, err := dataurl.DecodeString(*r.Source)
		if err == nil && r.Compression != nil && *r.Compression == "gzip" {
			var in io.Reader
			if in, err = gzip.NewReader(bytes.NewReader(url.Data)); err == nil {
				url.Data, err = io.ReadAll(in)
			}
		}
		if err != nil {
			t.Fatalf("%v", err)
		}
		r.Source, r.Compression = new(strings.ToValidUTF8(string(url.Data), fmt.Sprintf("%x", url.Data))), nil
	}
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		decodeAll(t, v.Field(i))
	}
	for i := 0; v.Kind() == reflect.Slice && i < v.Len(); i++ {
		decodeAll(t, v.Index(i))
	}
}

// plainConfig is a config however its contents are encoded, without piezo's receipt.
func plainConfig(t fataler, raw []byte) string {
	// The library does not read 3.6.0, which has the same fields.
	config, findings, err := v3_5.ParseCompatibleVersion(bytes.Replace(raw, []byte(`"version":"3.6.0"`), []byte(`"version":"3.5.0"`), 1))
	if err != nil {
		t.Fatalf("%v: %v", err, findings)
	}
	config.Storage.Files = slices.DeleteFunc(config.Storage.Files, func(f types.File) bool { return strings.HasPrefix(f.Path, "/etc/piezo/") })
	decodeAll(t, reflect.ValueOf(&config).Elem())
	text, _ := json.MarshalIndent(config, "", " ")
	return string(text)
}

// roundTrip imports a config, renders the template, and compares the two.
func roundTrip(t fataler, dir string, raw []byte) string {
	result := Read([]string{"-"}, bytes.NewReader(raw), dir)
	if len(result.Problems) > 0 {
		t.Fatalf("%v", result.Problems)
	}
	for name, text := range map[string]string{
		"fleet.yaml": "version: 1\nname: test\n", "rules/a.yaml": "name: a\ntemplates: [a.bu]\n", "a.bu": string(result.Text),
	} {
		if err := errors.Join(os.MkdirAll(filepath.Join(dir, "rules"), 0o755), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)); err != nil {
			t.Fatalf("%v", err)
		}
	}
	_, config := mustRender(t, load(dir), machine("", disk("sda", "A", 1e12)))
	if got, want := plainConfig(t, config.Ignition), plainConfig(t, raw); got != want {
		t.Fatalf("the template\n%s\nrenders to\n%s\nnot\n%s", result.Text, got, want)
	}
	return string(result.Text)
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestIgnitionRendersTheSameAgain(t *testing.T) {
	raw, err := os.ReadFile("testdata/worker.ign")
	if err != nil {
		t.Fatal(err)
	}
	contains(t, roundTrip(t, t.TempDir(), raw), "variant: fcos\nversion: 1.5.0\n", "size_mib: 1024", "mode: 0755", "mode: 0700",
		"inline: |\n          #!/bin/sh \n          podman ps --format '{{`{{`}}.ID}}'\n", "inline: |\n          was zipped\n", "base64,AAEC/w==")
}

func TestNewestSpecKeepsItsSpecialModeBits(t *testing.T) {
	const config = `{"ignition":{"version":"3.6.0"},"storage":{"directories":[{"path":"/var/shared","mode":1023}]}}`
	contains(t, roundTrip(t, t.TempDir(), []byte(config)), "variant: fcos\nversion: 1.7.0\n", "mode: 01777")

	_, problems := toButane("a.ign", []byte(strings.Replace(config, "/var/shared", "shared", 1)))
	if !problems.Fatal() || !strings.Contains(problems.Error(), "not absolute") {
		t.Errorf("a relative path gave %v", problems)
	}
}

func configWith(contents []byte, compress bool, unit string) []byte {
	file := types.File{Node: types.Node{Path: "/etc/a"}}
	if compress {
		contents, file.Contents.Compression = zipped(contents), new("gzip")
	}
	file.Contents.Source = new(dataurl.New(contents, "application/octet-stream").String())
	config := types.Config{Ignition: types.Ignition{Version: "3.5.0"}}
	config.Storage.Files = []types.File{file}
	config.Passwd.Users = []types.PasswdUser{{Name: "core", Gecos: &unit}}
	raw, _ := json.Marshal(config)
	return raw
}

func TestAnyContentsRenderTheSameAgain(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	dir := t.TempDir()
	pieces := rapid.SampledFrom([]string{"{{", "}}", "{", "`", "\n", "\n", " ", "\t", "\r", "a", "#", ": ", "- ", `"`, "'", `\`, "---", "0", "~", "é", "😀", "\u2028", "\ufeff", "\x1b"})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 12), func(p []string) string { return strings.Join(p, "") })
	contents := rapid.OneOf(rapid.Map(text, func(s string) []byte { return []byte(s) }), rapid.SliceOf(rapid.Byte()))
	rapid.Check(t, func(t *rapid.T) {
		roundTrip(t, dir, configWith(contents.Draw(t, "contents"), rapid.Bool().Draw(t, "gzip"), text.Draw(t, "text")))
	})
}

func TestHugeContentsStayAURL(t *testing.T) {
	text, problems := toButane("a.ign", configWith(bytes.Repeat([]byte("a"), 2*maxDecoded), true, ""))
	if len(problems) > 0 || len(text) > 1<<20 || !bytes.Contains(text, []byte("compression: gzip")) {
		t.Errorf("%d bytes, %v", len(text), problems)
	}
}

func TestMachineConfigIsPrintedWithoutContents(t *testing.T) {
	result := Read([]string{"testdata/pool.yaml"}, nil, t.TempDir())
	if len(result.Problems) > 0 || bytes.Contains(result.Text, []byte("hunter2")) {
		t.Errorf("%v\n%s", result.Problems, result.Text)
	}
	contains(t, string(result.Text), "path: /var/lib/kubelet/config.json", "name: kubelet.service", `name: "10-proxy.conf"`, "wipeTable: true")
}

func FuzzIgnition(f *testing.F) {
	raw, err := os.ReadFile("testdata/worker.ign")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(raw)
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, problems := toButane("a.ign", raw)
		if _, err := expand.Parse(string(text)); err != nil && !problems.Fatal() {
			t.Fatalf("%v in\n%s", err, text)
		}
	})
}

func FuzzContents(f *testing.F) {
	f.Add([]byte("{{ a }}\n  b \n\n"), true)
	f.Add([]byte("\ufdd0"), false)
	f.Add([]byte("\x00\x01\x00\x00"), false)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, contents []byte, compress bool) {
		roundTrip(t, dir, configWith(contents, compress, ""))
	})
}
