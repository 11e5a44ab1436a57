package source

import (
	"strings"
	"testing"
	"time"
)

func FuzzTrust(f *testing.F) {
	f.Add(`a namespaces="git",valid-after="20200101" ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB`,
		"-----BEGIN SSH SIGNATURE-----\nU1NIU0lHAAAAAQAAAAAAAAADZ2l0AAAAAAAAAAZzaGE1MTIAAAAIAAAAAAAAAAA=\n-----END SSH SIGNATURE-----\n")
	f.Fuzz(func(t *testing.T, keys, signature string) {
		var ring keyring
		if err := ring.add("keys", []byte(keys)); err == nil && len(ring.ssh)+len(ring.pgp) == 0 {
			t.Error("a file without keys passed")
		}
		if verifySSH(nil, strings.NewReader("commit"), signature, time.Now()) == nil {
			t.Error("a signature passed with no key trusted")
		}
	})
}
