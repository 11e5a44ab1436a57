package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/piezo/images"
)

// saveImage returns the agent's image as an OCI archive.
func (m *mediaFlags) saveImage(ctx context.Context, work string, live *images.Live) ([]byte, error) {
	image := cmp.Or(m.image, localImage)
	if m.image == "" && m.arch != "" {
		image += ":" + m.goArch()
	}
	archive, given := strings.CutPrefix(image, "oci-archive:")
	if !given {
		if err := images.CheckImage(image); err != nil {
			return nil, err
		}
		archive = filepath.Join(work, "agent.tar")
		if err := m.copyImage(ctx, image, archive, live); err != nil {
			return nil, err
		}
	}
	if info, err := os.Stat(archive); err == nil && info.Size() > maxEmbedded {
		return nil, usage("%s is larger than the 64 MiB that media can carry; is it piezo's image?", image)
	}
	data, err := os.ReadFile(archive)
	if err != nil {
		return nil, usage("--agent-image: %v", err)
	}
	for files := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := files.Next()
		if err != nil {
			return nil, usage("%s is no OCI archive; write one with \"podman save --format oci-archive\"", archive)
		}
		if path.Clean(header.Name) == "oci-layout" {
			return data, nil
		}
	}
}

// copyImage leaves registries to skopeo or podman: a client of its own would double piezo's size.
func (m *mediaFlags) copyImage(ctx context.Context, image, archive string, live *images.Live) error {
	work := filepath.Dir(archive)
	var access []string
	if live.RegistryAuth != nil {
		access = append(access, "--authfile="+m.registryAuth)
	}
	if live.CA != nil {
		if err := os.WriteFile(filepath.Join(work, "ca.crt"), live.CA, 0o600); err != nil {
			return err
		}
	}
	local := strings.HasPrefix(image, "localhost/")
	arch := m.goArch()
	var steps [][]string
	if _, err := exec.LookPath("skopeo"); err == nil {
		from := "docker://" + image
		if local {
			from = "containers-storage:" + image
		}
		if live.CA != nil {
			access = append(access, "--src-cert-dir="+work)
		}
		steps = [][]string{slices.Concat([]string{"skopeo", "--override-os=linux", "--override-arch=" + arch, "copy", "--quiet", "--remove-signatures"},
			access, []string{from, "oci-archive:" + archive})}
	} else {
		if live.CA != nil {
			access = append(access, "--cert-dir="+work)
		}
		if !local {
			steps = [][]string{slices.Concat([]string{"podman", "pull", "--quiet", "--arch=" + arch}, access, []string{image})}
		}
		steps = append(steps, []string{"podman", "save", "--quiet", "--format=oci-archive", "--output=" + archive, image})
	}
	for _, step := range steps {
		cmd := exec.CommandContext(ctx, step[0], step[1:]...)
		if live.Proxy != "" {
			cmd.Env = append(os.Environ(), "HTTPS_PROXY="+live.Proxy, "NO_PROXY="+live.NoProxy)
		}
		output, err := cmd.CombinedOutput()
		if errors.Is(err, exec.ErrNotFound) {
			return errors.New("embedding an image needs skopeo or podman; install one, or give --agent-image oci-archive:FILE")
		}
		if err != nil {
			return fmt.Errorf("%s cannot save %s; run \"make image\", or check --agent-image: %s", step[0], image, bytes.TrimSpace(output))
		}
	}
	return nil
}

// goArch is --arch as images spell it.
func (m *mediaFlags) goArch() string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[m.arch], m.arch, runtime.GOARCH)
}
