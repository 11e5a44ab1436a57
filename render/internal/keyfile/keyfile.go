// Package keyfile writes GLib's key file syntax, which NetworkManager uses for
// its profiles. It escapes every value. Start with [Writer].
package keyfile

import (
	"bytes"
	"strconv"
	"strings"
)

// A Writer builds one file. It leaves out empty values, and sections without values.
type Writer struct {
	text    []byte
	heading string // written with the section's first value
}

var escapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, " ", `\s`)

// Bytes returns the file.
func (w *Writer) Bytes() []byte { return bytes.TrimPrefix(w.text, []byte("\n")) }

// Section starts a section.
func (w *Writer) Section(name string) { w.heading = "\n[" + name + "]\n" }

// Set writes a string.
func (w *Writer) Set(key, value string) { w.write(key, escapes.Replace(value)) }

// SetNumber writes a number, unless it is 0.
func (w *Writer) SetNumber(key string, n int) {
	if n != 0 {
		w.write(key, strconv.Itoa(n))
	}
}

// SetList writes a list of strings.
func (w *Writer) SetList(key string, values []string) {
	var list strings.Builder
	for _, value := range values {
		list.WriteString(strings.ReplaceAll(escapes.Replace(value), ";", `\;`) + ";")
	}
	w.write(key, list.String())
}

func (w *Writer) write(key, escaped string) {
	if escaped != "" {
		w.text = append(w.text, w.heading+key+"="+escaped+"\n"...)
		w.heading = ""
	}
}
