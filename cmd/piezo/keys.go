package main

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// addLoginKeys adds the keys of an --ssh-key file, each once, since Ignition
// refuses a repeat. An error shows no line: the file could be a private key.
func addLoginKeys(keys []string, file string, data []byte) ([]string, error) {
	found := false
	for i, line := range strings.Split(string(yamldoc.Text(data)), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err != nil {
			return nil, problem.New(problem.Invalid, problem.Pos{File: file, Line: i + 1}, "this is not an SSH public key; name the .pub file")
		}
		if found = true; !slices.Contains(keys, line) {
			keys = append(keys, line)
		}
	}
	if !found {
		return nil, usage("%s holds no key; name a .pub file", file)
	}
	return keys, nil
}
