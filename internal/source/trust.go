package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A keyring holds the keys that may sign a fleet's commits.
type keyring struct {
	ssh []signer
	pgp openpgp.EntityList
}

func readKeyring(files []string) (*keyring, error) {
	if len(files) == 0 {
		return nil, nil
	}
	k := &keyring{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("--trust-key: %w", err)
		}
		if err := k.add(file, data); err != nil {
			return nil, err
		}
	}
	return k, nil
}

const pgpKeyHeader = "-----BEGIN PGP PUBLIC KEY BLOCK-----"

func (k *keyring) add(file string, data []byte) error {
	var (
		keys openpgp.EntityList
		err  error
	)
	switch text := string(yamldoc.Text(data)); {
	case strings.Contains(text, "PRIVATE KEY"):
		err = errors.New("it is a private key")
	case strings.Contains(text, pgpKeyHeader):
		// The library reads one block, and a team's file has one for each member.
		for _, block := range strings.Split(text, pgpKeyHeader)[1:] {
			more, blockErr := openpgp.ReadArmoredKeyRing(strings.NewReader(pgpKeyHeader + block))
			keys, err = append(keys, more...), errors.Join(err, blockErr)
		}
	case len(data) > 0 && data[0] >= 0x94 && data[0] <= 0xc6: // the tag of an OpenPGP key packet
		keys, err = openpgp.ReadKeyRing(bytes.NewReader(data))
	default:
		signers, err := parseSigners(file, data)
		k.ssh = append(k.ssh, signers...)
		return err
	}
	if err == nil && len(keys) == 0 {
		err = errors.New("it contains no key")
	}
	if err == nil && keys[0].PrivateKey != nil {
		err = errors.New("it is a private key")
	}
	if err != nil {
		return fmt.Errorf("%s: %w; give --trust-key an SSH public key, or the output of gpg --export --armor", file, err)
	}
	k.pgp = append(k.pgp, keys...)
	return nil
}

func (k *keyring) verify(commit *object.Commit) error {
	if commit.PGPSignature == "" {
		return problem.Unsafef("commit %.12s is not signed; sign it with a trusted key (git commit -S)", commit.Hash)
	}
	signed := &plumbing.MemoryObject{}
	if err := commit.EncodeWithoutSignature(signed); err != nil {
		return err
	}
	message, err := signed.Reader()
	if err != nil {
		return err
	}
	if strings.HasPrefix(commit.PGPSignature, "-----BEGIN SSH SIGNATURE-----") {
		err = verifySSH(k.ssh, message, commit.PGPSignature, commit.Committer.When)
	} else {
		err = k.verifyPGP(message, commit.PGPSignature, commit.Committer.When)
	}
	if err != nil {
		return problem.Unsafef("commit %.12s %v; sign it with a key given with --trust-key", commit.Hash, err)
	}
	return nil
}

func (k *keyring) verifyPGP(message io.Reader, signature string, committed time.Time) error {
	// To a machine whose clock is behind, every signature is from the future.
	now := time.Now()
	if soon := committed.Add(time.Minute); now.Before(soon) {
		now = soon
	}
	_, err := openpgp.CheckArmoredDetachedSignature(k.pgp, message, strings.NewReader(signature), &packet.Config{Time: func() time.Time { return now }})
	if errors.Is(err, pgperrors.ErrUnknownIssuer) {
		return errors.New("is signed by an OpenPGP key that is not trusted")
	} else if err != nil {
		return fmt.Errorf("has a bad signature (%w)", err)
	}
	return nil
}
