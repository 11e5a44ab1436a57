package source

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"slices"
	"strings"
	"time"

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
		// Principals, which git does not check, pass for an option where they stand alone.
		key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if end := strings.IndexAny(line, " \t"); err != nil && end > 0 {
			key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line[end:]))
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: not a public key; write an SSH public key or an allowed_signers line", file, number)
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
		return nil, fmt.Errorf("%s: no key that may sign for git; give --trust-key a file with at least one", file)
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
	return time.Time{}, fmt.Errorf("%q is not a time; write YYYYMMDD or YYYYMMDDHHMMSS", text)
}

// verifySSH checks a signature in the format of OpenSSH's PROTOCOL.sshsig.
func verifySSH(signers []signer, message io.Reader, armored string, committed time.Time) error {
	bad := errors.New("has a bad signature")
	var (
		envelope struct {
			Magic                     [6]byte
			Version                   uint32
			Key                       []byte
			Namespace, Reserved, Hash string
			Signature                 []byte
		}
		signature ssh.Signature
	)
	block, _ := pem.Decode([]byte(armored))
	if block == nil || ssh.Unmarshal(block.Bytes, &envelope) != nil || ssh.Unmarshal(envelope.Signature, &signature) != nil {
		return bad
	}
	key, err := ssh.ParsePublicKey(envelope.Key)
	newHash := map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New}[envelope.Hash]
	sha1 := signature.Format == ssh.KeyAlgoRSA
	if err != nil || newHash == nil || sha1 || string(envelope.Magic[:]) != "SSHSIG" || envelope.Version != 1 || envelope.Namespace != "git" {
		return bad
	}
	digest := newHash()
	if _, err := io.Copy(digest, message); err != nil {
		return err
	}
	signed := ssh.Marshal(struct {
		Magic                     [6]byte
		Namespace, Reserved, Hash string
		Digest                    []byte
	}{envelope.Magic, envelope.Namespace, envelope.Reserved, envelope.Hash, digest.Sum(nil)})
	if key.Verify(signed, &signature) != nil {
		return bad
	}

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
