package sshkeys

import (
	"slices"
	"testing"
)

func FuzzKeyFile(f *testing.F) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFDYWOCYXsx/YEGKrwzFq1h/QsJXCohAlanozKzQ9lRc a"
	for _, seed := range []string{key, "\uFEFF# keys\r\n" + key + "\r\n" + key, `from="192.0.2.1" ` + key, "\xff\xfes\x00", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, err := Append(nil, "f", data)
		if err != nil {
			return
		}
		again, err := Append(slices.Clone(keys), "f", data)
		if err != nil || len(keys) == 0 || !slices.Equal(again, keys) {
			t.Fatalf("the keys %q became %q when they were read again", keys, again)
		}
	})
}
