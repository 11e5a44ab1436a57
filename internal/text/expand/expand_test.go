package expand

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"example.com/piezo/inspect"
)

var machine = Data{
	"hostname": "node-1",
	"memory":   uint64(128 << 30),
	"system":   Data{"serial": "7XK2P93", "virtual": false},
	"vars": Data{
		"off": "false", "loud": "FALSE", "on": "Yes", "mtu": "9000", "zero": "0", "padded": "007", "empty": "",
		"dns": []any{"a", "b"}, "site": Data{"rack": "r1", "row": "2"}, "a-b": "dash", "note": Cell("one\r\ntwo"),
	},
}

func run(text string) (string, error) {
	t, err := Parse(text)
	if err != nil {
		return "", err
	}
	filled, _, err := t.Text(machine, &Tally{})
	return filled, err
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "",
		`osd-{{ .system.serial | lower }}`:      "osd-7xk2p93",
		`{{ .vars.MTU }} {{ has .vars "MTU" }}`: "9000 true",
		"{{`{{`}} x":                            "{{ x",
		`{{ .vars.padded }} {{ .memory }}`:      "007 137438953472",
		`{{ if .vars.off }}y{{ else }}n{{ end }}{{ if .vars.loud }}y{{ else }}n{{ end }}`:                               "nn",
		`{{ if .vars.on }}y{{ end }}{{ if .vars.mtu }}y{{ end }}{{ if .vars.zero }}y{{ end }}`:                          "yy",
		`{{ eq .vars.loud false }} {{ eq .vars.loud "false" }} {{ eq .vars.on true }}`:                                  "true true true",
		`{{ eq .system.virtual "false" }} {{ not .vars.off }}`:                                                          "true true",
		`{{ eq .vars.mtu 9000 }} {{ eq .vars.mtu "9000" }} {{ ne .vars.mtu 1500 }}`:                                     "true true true",
		`{{ eq .vars.padded 7 }} {{ eq .vars.padded "7" }} {{ eq .hostname "x" "node-1" }}`:                             "true false true",
		`{{ gt .vars.mtu 1500 }} {{ gt .vars.mtu "10000" }} {{ lt 1.5 2 }} {{ lt "a" "b" }}`:                            "true false true true",
		`{{ ge .memory "128GiB" }} {{ gt .memory "128 GiB" }} {{ gt .memory "128GB" }}`:                                 "true false true",
		`{{ .vars.no | default 1500 }} {{ default "x" .vars.no.deeper }} {{ .vars.empty | default "e" }}`:               "1500 x e",
		`{{ .vars.no | lower | default "d" }} {{ .vars.off | default true }} {{ index .vars "no" | default 1 }}`:        "d false 1",
		`{{ has .vars.no }} {{ has .vars.off }} {{ has .vars "mtu" }} {{ has "b" .vars.dns }} {{ has .vars.dns "c" }}`:  "false true true true false",
		`{{ if and (has .vars.no) (eq .vars.no 1) }}y{{ else }}n{{ end }}`:                                              "n",
		`{{ join "," .vars.dns }} {{ split "." "10.1.2.3" | last }} {{ index .vars "a-b" }} {{ len .vars.dns }}`:        "a,b 3 dash 2",
		`{{ add .vars.padded 1 2 }} {{ sub 1 2 }} {{ div .memory "1GiB" }} {{ mod 7 4 }} {{ max 1 .vars.mtu }}`:         "10 -1 128 3 9000",
		`{{ printf "%03d-%s-%x" .vars.site.row .hostname 255 }} {{ print "a" 1 }}`:                                      "002-node-1-ff a1",
		`{{ slice .system.serial -3 }} {{ replace "-" "_" .hostname }} {{ trimPrefix "node-" .hostname }}`:              "P93 node_1 1",
		`{{ shellquote "it's" }} {{ b64enc "a" }} {{ contains "ode" .hostname }}`:                                       `'it'\''s' YQ== true`,
		`{{ range $k, $v := .vars.site }}{{ $k }}={{ $v }};{{ end }}`:                                                   "rack=r1;row=2;",
		`{{ range $i := 5 }}{{ if eq $i 1 }}{{ continue }}{{ else if eq $i 3 }}{{ break }}{{ end }}{{ $i }}{{ end }}`:   "02",
		`{{ $n := 0 }}{{ range .vars.dns }}{{ $n = add $n 1 }}{{ $.hostname }}{{ end }}{{ $n }}`:                        "node-1node-12",
		`{{ define "x" }}<{{ .rack }}>{{ end }}{{ with .vars.site }}{{ template "x" . }}{{ end }}`:                      "<r1>",
		`{{ cidrhost "192.0.2.9/24" .vars.padded }} {{ cidrhost "10.12.112.0/20" 268 }} {{ cidrhost "10.0.0.0/8" -2 }}`: "192.0.2.7 10.12.113.12 10.255.255.254",
		`{{ 34 | cidrhost "2001:db8::/64" }} {{ cidrhost "2001:db8::/64" -1 }}`:                                         "2001:db8::22 2001:db8::ffff:ffff:ffff:ffff",
		`{{/* " */}}{{ len "` + strings.Repeat("$:", 1<<20) + `" }}`:                                                    "2097152",
		`{{ .vars.note }}`:                         "one\r\ntwo",
		`x {{ split "\n" .vars.note | join "," }}`: "x one,two",
	} {
		if got, err := run(text); got != want || err != nil {
			t.Errorf("%s\ngave %q, %v\nwant %q", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .vars.mut }}`:                     `.vars.mut is not set; did you mean "mtu"?`,
		`{{ .systm.serial }}`:                 `there is no "systm"; did you mean "system"?`,
		`{{ if .vars.nothing }}{{ end }}`:     `.vars.nothing is not set`,
		`{{ index .vars "nothing" }}`:         `there is no "nothing"`,
		`{{ .vars.dns }}`:                     "use range or join",
		`{{ .vars.dns.first }}`:               "a list has no",
		`{{ .hostname | lowr }}`:              `did you mean "lower"?`,
		`{{ .hostname | quote }}`:             "leave it out",
		`{{ .vars.a-b }}`:                     "index .vars",
		`{{ if true }}`:                       "never closed",
		`{{ gt .hostname 1 }}`:                "cannot order",
		`{{ add .hostname 1 }}`:               "not a whole number",
		`{{ div 1 0 }}`:                       "division by zero",
		`{{ mul .memory .memory }}`:           "64 bits",
		`{{ printf "%s %s" 1 }}`:              "does not match",
		`{{ cidrhost "192.0.2.0/24" 256 }}`:   "has no host number",
		`{{ cidrhost "192.0.2.0/24" -257 }}`:  "has no host number",
		`{{ cidrhost 7 "192.0.2.0/24" }}`:     "is not a network",
		`{{ include "a" }}`:                   "only a template file",
		`{{ secret "a.age" }}`:                "only a template file",
		`x{{ .vars.note }}`:                   "line break",
		`x{{ .vars.note | upper }}`:           "line break",
		`{{ printf "x%s" .vars.note }}`:       "line break",
		`{{ replace "a" .vars.note "ab" }}`:   "line break",
		`{{ list "x" .vars.note | join "" }}`: "line break",
		"\uFDD00\uFDD1":                       "reserved",

		`{{ range 9999999999 }}{{ end }}`:                                               "million steps",
		`{{ range 2000 }}{{ range 2000 }}{{ end }}{{ end }}`:                            "million steps",
		`{{ $s := "x" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}`:                  "16 MiB",
		`{{ $s := "xx" }}{{ range 60 }}{{ $s = replace "x" $s $s }}{{ end }}`:           "16 MiB",
		`{{ $s := "x" }}{{ range 99 }}{{ $s = printf "%s%[1]s" $s }}{{ end }}`:          "16 MiB",
		`{{ $s := printf "%999999s" "" }}{{ range 9999 }}{{ $t := upper $s }}{{ end }}`: "million steps",
		`{{ range 999 }}` + strings.Repeat("x", 1<<16) + `{{ end }}`:                    "16 MiB",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:                 "limit of 64",
		strings.Repeat("{{if 1}}", 1<<16):                                               "limit of 50000 blocks",
	} {
		if _, err := run(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\ngave %v\nwant %q", text, err, want)
		}
	}
}

func TestCostlyTemplatesAreRefusedBeforeParsing(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("{{1}}", 3<<20),
		strings.Repeat(`{{""}}`, 2<<20),
		"{{ list" + strings.Repeat(" 1", 7<<20) + " }}",
		strings.Repeat("{{$a:=1}}", 30_000) + "{{$b:=1}}" + strings.Repeat("{{$b}}", 100_000),
	} {
		var err error
		allocations := testing.AllocsPerRun(1, func() { _, err = Parse(text) })
		if err == nil || !strings.Contains(err.Error(), "limit") || allocations > 100 {
			t.Errorf("%.30s gave %v after %.0f allocations", text, err, allocations)
		}
	}
}

func TestEveryMissingKeyHasAPosition(t *testing.T) {
	_, err := run("a\n  {{ .vars.x }}\n{{ $.vars.y }}")
	e, _ := errors.AsType[*Error](err)
	if e == nil || e.Next == nil || [4]int{e.Line, e.Column, e.Next.Line, e.Next.Column} != [4]int{2, 6, 3, 4} {
		t.Errorf("got %#v", e)
	}
}

func TestTreeAgreesWithJSON(t *testing.T) {
	facts := &inspect.Facts{Version: 1, Memory: 1 << 40, CPU: inspect.CPU{Flags: []string{"avx"}},
		Disks: []inspect.Disk{{Name: "sda", Rotational: new(false), Links: []string{}, Volume: inspect.Volume{FSType: "xfs"},
			Stamp: &inspect.Stamp{Disks: map[string][]inspect.StampedDisk{"os": {{Size: 1}}}}}},
		NICs: []inspect.NIC{{Name: "eno1", LLDP: inspect.Neighbour{VLANs: []int{7}}}, {Name: "eno2"}}}
	var got, want any
	for to, from := range map[*any]any{&got: Tree(facts), &want: facts} {
		data, _ := json.Marshal(from)
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(to); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add(`{{ range $i, $v := .vars.dns }}{{ printf "%s%d" $v $i | upper }}{{ else }}x{{ end }}`)
	f.Add(`{{ define "a" }}{{ . }}{{ end }}{{ with $x := .vars.site }}{{ template "a" (index $x "row") }}{{ end }}`)
	f.Add(`{{ $a := slice .vars.note 1 -1 }}{{ $a = default 1 .no }}{{ (list 1 $a | first).b }}`)
	f.Add(`{{ cidrhost "2001:db8::/126" -4 }}{{/* }} */}}{{ print '"' "\"" }}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := run(text); err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e == nil || e.Message == "" {
				t.Fatalf("got %#v", err)
			}
		}
	})
}
