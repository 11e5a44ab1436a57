package render

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/repo"
	"example.com/piezo/render/internal/yamlpath"
	"example.com/piezo/rules"
)

func readIdentities(files []string) ([]age.Identity, error) {
	var all []age.Identity
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, problem.New(problem.Invalid, problem.Pos{File: file}, "cannot read the age key: %v", repo.WithoutPath(err))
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

// readSecret decrypts a file in the template's folder or, if it is not there, in the repository's root.
func (j *job) readSecret(in rules.Input, name string) (string, error) {
	j.usedSecret = true
	key := j.key(in, "secret")
	key.detail = name
	s := j.secrets.Get(key, func() (s secret, size int) {
		data, err := folderOf(in).Read(name)
		if errors.Is(err, repo.ErrNotExist) {
			if top, errTop := (repo.Folder{Root: in.Root}).Read(name); errTop == nil {
				data, err = top, nil
			}
		}
		if s.err = err; err == nil {
			s.text, s.err = j.decrypt(data)
		}
		return s, len(data)
	})
	if s.err != nil {
		return "", fmt.Errorf("cannot read %q: %w", name, s.err)
	}
	return s.text, nil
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
		return "", errors.New("no age key was given; pass --age-key FILE")
	}
	reader, err := age.Decrypt(bytes.NewReader(data), r.identities...)
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return "", errors.New("none of the age keys can decrypt it; encrypt it for one of these keys")
	}
	if err == nil {
		data, err = io.ReadAll(reader)
	}
	if err != nil {
		return "", errDamagedSecret
	}
	return string(data), nil
}

var errDamagedSecret = errors.New("the age file is damaged; encrypt it again, with --armor if git changes line endings")

// sealedSecret shapes the placeholder for a secret, which is part i of a scalar, so that it is valid in its field.
func sealedSecret(parts []expand.Part, i int, at yamlpath.Field, root *yaml.Node) string {
	text := parts[i].Text
	switch {
	case isUnitText(at) && i == 0:
		return "[Install]\nAlias=" + text
	case isUnitText(at) && strings.HasSuffix(parts[i-1].Text, "\n"):
		return "# " + text
	case i > 0:
		return text
	case at.Key == "inline" && strings.HasPrefix(at.Path, "ignition.config."):
		return fmt.Sprintf(`{"ignition":{"version":"3.0.0"},"storage":{"files":[{"path":"/%.8x","mode":384}]}}`, sha256.Sum256([]byte(text)))
	case at.Key == "source" && yamlpath.Descend(root, "variant").Value == "openshift":
		return "data:," + text
	case at.Key == "source", at.Key == "url", strings.HasSuffix(at.Key, "_proxy") && at.Key != "no_proxy":
		return "https://sealed.invalid/" + text
	case at.Key == "hash":
		return fmt.Sprintf("sha256-%x", sha256.Sum256([]byte(text)))
	case at.Key == "advertisement":
		return fmt.Sprintf(`{"sealed":%q}`, text)
	}
	return text
}
