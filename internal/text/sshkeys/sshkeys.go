// Package sshkeys reads files of SSH public keys, as given to --ssh-key. See [Append].
package sshkeys

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// Append adds the keys in data to keys. It skips duplicates, which Ignition rejects.
// Errors never quote the file, because it could be a private key.
func Append(keys []string, file string, data []byte) ([]string, error) {
	found := false
	for i, line := range strings.Split(string(yamldoc.Text(data)), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err != nil {
			return nil, problem.New(problem.Invalid, problem.Pos{File: file, Line: i + 1}, "this is not an SSH public key; use the .pub file")
		}
		if found = true; !slices.Contains(keys, line) {
			keys = append(keys, line)
		}
	}
	if !found {
		return nil, problem.New(problem.Invalid, problem.Pos{File: file}, "this file contains no SSH key; use a .pub file")
	}
	return keys, nil
}
