package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"example.com/piezo/internal/text/problem"
)

// selfImage is the value of --agent-image that means the running binary.
const selfImage = "self"

// The documents of an OCI image that has one layer. Only an architecture, digests
// and sizes are filled in, so nothing needs to be escaped.
const (
	layoutJSON   = `{"imageLayoutVersion":"1.0.0"}`
	configJSON   = `{"architecture":"%s","os":"linux","config":{"Entrypoint":["/usr/bin/piezo"]},"rootfs":{"type":"layers","diff_ids":["%s"]}}`
	indexJSON    = `{"schemaVersion":2,"manifests":[{"mediaType":"application/vnd.oci.image.manifest.v1+json","digest":"%s","size":%d}]}`
	manifestJSON = `{"schemaVersion":2,` +
		`"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":"%s","size":%d},` +
		`"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar+gzip","digest":"%s","size":%d}]}`
)

// imageFromBinary returns an OCI archive that runs a piezo binary, as the image
// from the Containerfile does. It needs no CA file, since piezo has the roots built in.
func imageFromBinary(binary, arch, work string) ([]byte, error) {
	if err := checkBinary(binary, arch); err != nil {
		return nil, err
	}
	layer, err := os.Create(filepath.Join(work, "layer.tar.gz"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = layer.Close() }()
	plain, compressed := digest.SHA256.Digester(), digest.SHA256.Digester()
	zipper := gzip.NewWriter(io.MultiWriter(layer, compressed.Hash()))
	if err := errors.Join(writeLayer(io.MultiWriter(zipper, plain.Hash()), binary), zipper.Close()); err != nil {
		return nil, err
	}
	layerSize, err := layer.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	if layerSize > maxEmbedded {
		return nil, problem.Invalidf("this piezo binary is larger than the 64 MiB that can be embedded, even compressed; use a release build")
	}

	config := fmt.Appendf(nil, configJSON, arch, plain.Digest())
	manifest := fmt.Appendf(nil, manifestJSON, digest.FromBytes(config), len(config), compressed.Digest(), layerSize)
	index := fmt.Appendf(nil, indexJSON, digest.FromBytes(manifest), len(manifest))

	data := bytes.NewBuffer(make([]byte, 0, layerSize+16<<10))
	archive := tar.NewWriter(data)
	err = errors.Join(
		addToTar(archive, "oci-layout", 0o644, section([]byte(layoutJSON))),
		addToTar(archive, blobPath(compressed.Digest()), 0o644, io.NewSectionReader(layer, 0, layerSize)),
		addToTar(archive, blobPath(digest.FromBytes(config)), 0o644, section(config)),
		addToTar(archive, blobPath(digest.FromBytes(manifest)), 0o644, section(manifest)),
		addToTar(archive, "index.json", 0o644, section(index)),
		archive.Close())
	return data.Bytes(), err
}

// checkBinary refuses a binary that could not run alone in a container on arch.
func checkBinary(binary, arch string) error {
	file, err := elf.Open(binary)
	if err != nil {
		return problem.Invalidf("--agent-image self needs a piezo binary for Linux: %v", err)
	}
	defer func() { _ = file.Close() }()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return problem.Invalidf("--agent-image self needs a static binary, but this piezo is dynamically linked; use a release, or build it with CGO_ENABLED=0")
	}
	if file.Machine != map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch] {
		return problem.Invalidf("--agent-image self cannot make an image for %s, because this piezo binary is for another architecture; give --agent-image an image for %[1]s, such as oci-archive:FILE from a release", arch)
	}
	return nil
}

func writeLayer(w io.Writer, binary string) error {
	file, err := os.Open(binary)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	layer := tar.NewWriter(w)
	return errors.Join(
		layer.WriteHeader(&tar.Header{Name: "tmp/", Mode: 0o1777}),
		layer.WriteHeader(&tar.Header{Name: "usr/", Mode: 0o755}),
		layer.WriteHeader(&tar.Header{Name: "usr/bin/", Mode: 0o755}),
		addToTar(layer, "usr/bin/piezo", 0o755, io.NewSectionReader(file, 0, info.Size())),
		layer.Close())
}

func addToTar(archive *tar.Writer, name string, mode int64, contents *io.SectionReader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: contents.Size()}); err != nil {
		return err
	}
	_, err := io.Copy(archive, contents)
	return err
}

func blobPath(d digest.Digest) string { return "blobs/sha256/" + d.Encoded() }

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
