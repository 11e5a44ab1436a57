package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"example.com/piezo/internal/text/problem"
)

// selfImage is the value of --agent-image that means the running binary.
const selfImage = "self"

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

	archive := ociArchive{data: bytes.NewBuffer(make([]byte, 0, layerSize+16<<10))}
	archive.tar = tar.NewWriter(archive.data)
	archive.add("oci-layout", section([]byte(`{"imageLayoutVersion":"1.0.0"}`)))
	archive.add(blobPath(compressed.Digest()), io.NewSectionReader(layer, 0, layerSize))
	config := ociConfig{Architecture: arch, OS: "linux"}
	config.Config.Entrypoint = []string{"/usr/bin/piezo"}
	config.RootFS.Type, config.RootFS.DiffIDs = "layers", []digest.Digest{plain.Digest()}
	manifest := archive.addJSON("manifest", ociManifest{
		SchemaVersion: 2,
		Config:        archive.addJSON("config", config),
		Layers:        []ociDescriptor{{ociMediaType + "layer.v1.tar+gzip", compressed.Digest(), layerSize}},
	})
	archive.add("index.json", section(archive.marshal(ociIndex{2, []ociDescriptor{manifest}})))
	err = errors.Join(archive.err, archive.tar.Close())
	return archive.data.Bytes(), err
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
	for _, header := range []*tar.Header{
		{Name: "tmp/", Mode: 0o1777},
		{Name: "usr/", Mode: 0o755},
		{Name: "usr/bin/", Mode: 0o755},
		{Name: "usr/bin/piezo", Mode: 0o755, Size: info.Size()},
	} {
		err = errors.Join(err, layer.WriteHeader(header))
	}
	_, copyErr := io.Copy(layer, file)
	return errors.Join(err, copyErr, layer.Close())
}

const ociMediaType = "application/vnd.oci.image."

// The parts of the OCI image specification that an image of one layer needs.
type (
	ociDescriptor struct {
		MediaType string        `json:"mediaType"`
		Digest    digest.Digest `json:"digest"`
		Size      int64         `json:"size"`
	}
	ociIndex struct {
		SchemaVersion int             `json:"schemaVersion"`
		Manifests     []ociDescriptor `json:"manifests"`
	}
	ociManifest struct {
		SchemaVersion int             `json:"schemaVersion"`
		Config        ociDescriptor   `json:"config"`
		Layers        []ociDescriptor `json:"layers"`
	}
	ociConfig struct {
		Architecture string `json:"architecture"`
		OS           string `json:"os"`
		Config       struct {
			Entrypoint []string
		} `json:"config"`
		RootFS struct {
			Type    string          `json:"type"`
			DiffIDs []digest.Digest `json:"diff_ids"`
		} `json:"rootfs"`
	}
)

// An ociArchive is being written. err has all that has failed so far.
type ociArchive struct {
	data *bytes.Buffer
	tar  *tar.Writer
	err  error
}

func (a *ociArchive) add(name string, contents *io.SectionReader) {
	headerErr := a.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: contents.Size()})
	_, err := io.Copy(a.tar, contents)
	a.err = errors.Join(a.err, headerErr, err)
}

func (a *ociArchive) marshal(value any) []byte {
	data, err := json.Marshal(value)
	a.err = errors.Join(a.err, err)
	return data
}

func (a *ociArchive) addJSON(kind string, value any) ociDescriptor {
	data := a.marshal(value)
	d := ociDescriptor{ociMediaType + kind + ".v1+json", digest.FromBytes(data), int64(len(data))}
	a.add(blobPath(d.Digest), section(data))
	return d
}

func blobPath(d digest.Digest) string { return "blobs/sha256/" + d.Encoded() }

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
