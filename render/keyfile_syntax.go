package render

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

// A keyfile is one profile in GLib's key file syntax. Empty values, and
// sections that hold none, are left out.
type keyfile struct {
	id      string
	text    bytes.Buffer
	heading string // not yet written
}

func newKeyfile(id, kind string) *keyfile {
	k := &keyfile{id: id, heading: "[connection]\n"}
	k.set("id", id)
	k.set("uuid", profileUUID(id))
	k.set("type", kind)
	return k
}

// profileUUID depends on the name alone, so that renders compare equal.
func profileUUID(id string) string {
	b := sha256.Sum256([]byte("piezo profile " + id))
	b[6], b[8] = b[6]&0x0f|0x80, b[8]&0x3f|0x80 // RFC 9562, version 8
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

func (k *keyfile) file() File { return File{Name: k.id + ".nmconnection", Data: k.text.Bytes()} }

func (k *keyfile) section(name string) { k.heading = "\n[" + name + "]\n" }

// portOf uses the keys that every release reads; "controller" needs 1.46.
func (k *keyfile) portOf(name, kind string) {
	k.set("master", name)
	k.set("slave-type", kind)
}

var keyfileEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, " ", `\s`)

func (k *keyfile) set(key, value string) { k.write(key, keyfileEscapes.Replace(value)) }

func (k *keyfile) setNumber(key string, n int) {
	if n != 0 {
		k.write(key, strconv.Itoa(n))
	}
}

func (k *keyfile) setList(key string, values []string) {
	var list strings.Builder
	for _, value := range values {
		list.WriteString(strings.ReplaceAll(keyfileEscapes.Replace(value), ";", `\;`) + ";")
	}
	k.write(key, list.String())
}

func (k *keyfile) write(key, escaped string) {
	if escaped != "" {
		k.text.WriteString(k.heading + key + "=" + escaped + "\n")
		k.heading = ""
	}
}
