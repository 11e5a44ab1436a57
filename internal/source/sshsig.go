package source

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// A signer is an SSH key that may sign commits made between two dates.
type signer struct {
	key           ssh.PublicKey
	after, before time.Time // zero for no limit
}

// parseSigners reads public keys and ssh-keygen's allowed_signers lines.
func parseSigners(file string, data []byte) ([]signer, error) {
	var signers []signer
	for number, line := range settingLines(data) {
		// git does not check principals. Without options after them, they parse as an option.
		key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if end := strings.IndexAny(line, " \t"); err != nil && end > 0 {
			key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line[end:]))
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: this line is not a public key: write an SSH public key or an allowed_signers line", file, number)
		}
		s, forGit := signer{key: key}, true
		for _, option := range options {
			name, value, hasValue := strings.Cut(option, "=")
			value = strings.Trim(value, `"`)
			switch name = strings.ToLower(name); {
			case name == "namespaces":
				forGit = allowsGit(value)
			case name == "valid-after":
				s.after, err = parseSignerTime(value)
			case name == "valid-before":
				s.before, err = parseSignerTime(value)
			case name == "cert-authority" || hasValue:
				err = fmt.Errorf("the option %s is not supported; list each signer's own key", name)
			}
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file, number, err)
			}
		}
		if forGit {
			signers = append(signers, s)
		}
	}
	if len(signers) == 0 {
		return nil, fmt.Errorf("%s: the file has no key that may sign git commits; --trust-key needs at least one", file)
	}
	return signers, nil
}

func allowsGit(patterns string) (allowed bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if match, _ := path.Match(pattern, "git"); match && negated {
			return false
		} else if match {
			allowed = true
		}
	}
	return allowed
}

// parseSignerTime takes every time as UTC, so that all machines agree.
func parseSignerTime(text string) (time.Time, error) {
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if t, err := time.Parse(layout, strings.TrimSuffix(text, "Z")); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a valid time: write YYYYMMDD or YYYYMMDDHHMMSS", text)
}

// verifySSH checks a commit's SSH signature, and that a trusted key made it.
func verifySSH(signers []signer, message io.Reader, armored string, committed time.Time) error {
	signature, err := sshsig.Unarmor([]byte(armored))
	if err == nil {
		err = sshsig.Verify(message, signature, signature.PublicKey, signature.HashAlgorithm, "git")
	}
	if err != nil {
		return fmt.Errorf("has a bad signature (%w)", err)
	}

	key := signature.PublicKey
	same := func(s signer) bool { return bytes.Equal(s.key.Marshal(), key.Marshal()) }
	current := func(s signer) bool {
		return same(s) && !committed.Before(s.after) && (s.before.IsZero() || !committed.After(s.before))
	}
	switch {
	case slices.ContainsFunc(signers, current):
		return nil
	case slices.ContainsFunc(signers, same):
		return fmt.Errorf("is signed by %s, which is not valid on %s", ssh.FingerprintSHA256(key), committed.UTC().Format(time.DateOnly))
	}
	return fmt.Errorf("is signed by %s, which is not trusted", ssh.FingerprintSHA256(key))
}
