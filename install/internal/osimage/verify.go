package osimage

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"example.com/piezo/install/internal/installer"
	"example.com/piezo/internal/host"
)

// maxSignature bounds a signature, and a block of keys.
const maxSignature = 1 << 20

// verify checks the image's digest and signature.
func (c *checker) verify(f *os.File) error {
	whole := func() io.Reader { return io.NewSectionReader(f, 0, 1<<62) }
	if c.Image.SHA256 != "" {
		if err := verifyDigest(whole(), c.Image.SHA256); err != nil {
			return err
		}
	}
	// If there is a signature, the installer checks it even with --insecure.
	signature, err := os.ReadFile(c.host.Path(Path(c.Image) + ".sig"))
	if err == nil {
		return verifySignature(c.host, whole(), signature)
	}
	if NeedsSignature(c.Image) {
		return fmt.Errorf("it has no signature (%w); put its .sig file beside it, or set install.image.sha256", err)
	}
	return nil
}

func verifyDigest(image io.Reader, want string) error {
	sum := sha256.New()
	if _, err := io.Copy(sum, image); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("its sha256 is %s, not %s; use the digest of the file as it is published, compressed or not", got, want)
	}
	return nil
}

// verifySignature checks an image as the installer will, but before the wipe.
func verifySignature(h *host.Host, image io.Reader, signature []byte) error {
	keys, err := installerKeys(h)
	if err != nil {
		return err
	}
	check := openpgp.CheckDetachedSignature
	if bytes.HasPrefix(bytes.TrimSpace(signature), []byte("-----BEGIN")) {
		check = openpgp.CheckArmoredDetachedSignature
	}
	if _, err := check(keys, image, bytes.NewReader(signature), nil); err != nil {
		return fmt.Errorf("its signature is not one that %s accepts (%w); use the published .sig, or a sha256 and no .sig", installer.Program, err)
	}
	return nil
}

// installerKeys returns the keys that the host's installer trusts. It has no
// command to print them or to verify a file, but holds them as armored text.
func installerKeys(h *host.Host) (openpgp.EntityList, error) {
	program, err := h.Program(installer.Program)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(h.Path(program))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	var keys openpgp.EntityList
	blocks := bufio.NewScanner(f)
	blocks.Buffer(make([]byte, 2*maxSignature), 2*maxSignature)
	blocks.Split(splitKeyBlocks)
	for blocks.Scan() {
		if found, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(blocks.Bytes())); err == nil {
			keys = append(keys, found...)
		}
	}
	if len(keys) == 0 {
		return nil, errors.Join(fmt.Errorf("%s holds no signing keys; set install.image.sha256", program), blocks.Err())
	}
	return keys, nil
}

var (
	keysBegin = []byte("-----BEGIN PGP PUBLIC KEY BLOCK-----")
	keysEnd   = []byte("-----END PGP PUBLIC KEY BLOCK-----")
)

func splitKeyBlocks(data []byte, _ bool) (advance int, block []byte, err error) {
	begin := bytes.Index(data, keysBegin)
	if begin < 0 {
		return max(len(data)-len(keysBegin), 0), nil, nil
	}
	length := bytes.Index(data[begin:], keysEnd)
	switch {
	case length >= 0:
		end := begin + length + len(keysEnd)
		return end, data[begin:end], nil
	case len(data)-begin > maxSignature:
		return begin + len(keysBegin), nil, nil
	}
	return begin, nil, nil
}
