package render

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

func readIdentities(files []string) ([]age.Identity, error) {
	var all []age.Identity
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, problem.New(problem.Invalid, problem.Pos{File: file}, "cannot read the age key: %v", plain(err))
		}
		data = yamldoc.Text(data)
		if identities, err := age.ParseIdentities(bytes.NewReader(data)); err == nil {
			all = append(all, identities...)
		} else if identity, err := agessh.ParseIdentity(data); err == nil {
			all = append(all, identity)
		} else {
			// The libraries' messages may quote the key.
			return nil, problem.New(problem.Invalid, problem.Pos{File: file},
				"this is not an age key; give a file from age-keygen, or an SSH private key without a passphrase")
		}
	}
	return all, nil
}

type secret struct {
	text string
	err  error
}

// secret reads a file beside the template, or else below the repository's top.
func (j *job) secret(in rules.Input, name string) (string, error) {
	s := j.secrets.get(j.key(in, name), func() (secret, int) {
		var s secret
		data, err := readFile(in.Root, path.Dir(in.Path), name)
		if errors.Is(err, errAbsent) {
			if top, errTop := readFile(in.Root, "", name); errTop == nil {
				data, err = top, nil
			}
		}
		if err == nil {
			s.text, err = j.decrypt(data)
		}
		if err != nil {
			s.err = fmt.Errorf("cannot read %q: %w", name, err)
		}
		return s, len(data)
	})
	return s.text, s.err
}

func (r *Renderer) decrypt(data []byte) (string, error) {
	if text := bytes.TrimSpace(yamldoc.Text(data)); bytes.HasPrefix(text, []byte(armor.Header)) {
		var err error
		if data, err = io.ReadAll(armor.NewReader(bytes.NewReader(text))); err != nil {
			return "", errDamagedSecret
		}
	}
	switch {
	case !bytes.HasPrefix(data, []byte("age-encryption.org/")):
		return "", errors.New("the file is not encrypted with age; encrypt it, and keep the plain text out of git")
	case r.sealed:
		return fmt.Sprintf("sealed-%.8x", sha256.Sum256(data)), nil
	case len(r.identities) == 0:
		return "", errors.New("no key is given; pass --age-key FILE")
	}
	reader, err := age.Decrypt(bytes.NewReader(data), r.identities...)
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return "", errors.New("none of the age keys opens it; encrypt it to one of them")
	}
	if err == nil {
		data, err = io.ReadAll(reader)
	}
	if err != nil {
		return "", errDamagedSecret
	}
	return string(data), nil
}

var errDamagedSecret = errors.New("the age file is damaged; encrypt it again, with --armor if git changes line ends")

// fitPlaceholder gives a sealed secret, part i of a scalar, a form that its field accepts.
func fitPlaceholder(parts []expand.Part, i int, h hole, root *yaml.Node) string {
	text, at := parts[i].Text, h.fields[0]
	switch {
	case h.unit && i == 0:
		return "[Install]\nAlias=" + text
	case h.unit && strings.HasSuffix(parts[i-1].Text, "\n"):
		return "# " + text
	case i > 0:
		return text
	case at.key == "inline" && strings.HasPrefix(at.path, "ignition.config."):
		return fmt.Sprintf(`{"ignition":{"version":"3.0.0"},"storage":{"files":[{"path":"/%.8x","mode":384}]}}`, sha256.Sum256([]byte(text)))
	case at.key == "source" && descend(root, "variant").Value == "openshift":
		return "data:," + text
	case at.key == "source", at.key == "url", strings.HasSuffix(at.key, "_proxy") && at.key != "no_proxy":
		return "https://sealed.invalid/" + text
	case at.key == "hash":
		return fmt.Sprintf("sha256-%x", sha256.Sum256([]byte(text)))
	case at.key == "advertisement":
		return fmt.Sprintf(`{"sealed":%q}`, text)
	}
	return text
}
