package images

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

	"example.com/piezo/internal/text/problem"
)

const (
	localImage    = "localhost/piezo" // the tag that "make image" gives
	archivePrefix = "oci-archive:"
)

// saveImage returns the agent's image as an OCI archive.
func (o *Options) saveImage(ctx context.Context, work string, live *Live) ([]byte, error) {
	if o.AgentImage == selfImage {
		binary, err := os.Executable()
		if err != nil {
			return nil, err
		}
		live.arch = o.goArch()
		return imageFromBinary(binary, live.arch, work)
	}
	image := cmp.Or(o.AgentImage, localImage)
	if o.AgentImage == "" && o.Arch != "" {
		image += ":" + o.goArch()
	}
	archive, given := strings.CutPrefix(image, archivePrefix)
	if !given {
		if err := CheckImage(image); err != nil {
			return nil, err
		}
		archive = filepath.Join(work, "agent.tar")
		if err := o.copyImage(ctx, image, archive, work, live); err != nil {
			return nil, err
		}
	}
	if info, err := os.Stat(archive); err == nil && info.Size() > maxEmbedded {
		return nil, problem.Invalidf("%s is larger than the 64 MiB that can be embedded; check that it is piezo's image", image)
	}
	data, err := os.ReadFile(archive)
	if err != nil {
		return nil, problem.Invalidf("--agent-image: %v", err)
	}
	for files := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := files.Next()
		if err != nil {
			return nil, problem.Invalidf("%s is not an OCI archive; create one with \"podman save --format oci-archive\"", archive)
		}
		if path.Clean(header.Name) == "oci-layout" {
			return data, nil
		}
	}
}

// copyImage leaves registries to skopeo or podman: a built-in client would double piezo's size.
func (o *Options) copyImage(ctx context.Context, image, archive, work string, live *Live) error {
	if live.CA != nil {
		if err := os.WriteFile(filepath.Join(work, "ca.crt"), live.CA, 0o600); err != nil {
			return err
		}
	}
	// Both programs have these flags, but skopeo has them once for each side of the copy.
	access := func(prefix string) (flags []string) {
		if live.RegistryAuth != nil {
			flags = append(flags, "--authfile="+o.RegistryAuth)
		}
		if live.CA != nil {
			flags = append(flags, prefix+"cert-dir="+work)
		}
		if o.InsecureRegistry {
			flags = append(flags, prefix+"tls-verify=false")
		}
		return flags
	}
	var steps [][]string
	from := "containers-storage:" + image
	if !strings.HasPrefix(image, "localhost/") {
		from = "docker://" + image
		steps = append(steps, slices.Concat([]string{"podman", "pull", "--quiet", "--arch=" + o.goArch()}, access("--"), []string{image}))
	}
	steps = append(steps, []string{"podman", "save", "--quiet", "--format=oci-archive", "--output=" + archive, image})
	if _, err := exec.LookPath("skopeo"); err == nil { // it does both in one step
		steps = [][]string{slices.Concat([]string{"skopeo", "--override-os=linux", "--override-arch=" + o.goArch(), "copy", "--quiet", "--remove-signatures"},
			access("--src-"), []string{from, archivePrefix + archive})}
	}
	for _, step := range steps {
		cmd := exec.CommandContext(ctx, step[0], step[1:]...)
		if live.Proxy != "" {
			cmd.Env = append(os.Environ(), "HTTPS_PROXY="+live.Proxy, "NO_PROXY="+live.NoProxy)
		}
		output, err := cmd.CombinedOutput()
		if errors.Is(err, exec.ErrNotFound) {
			return errors.New("embedding an image needs skopeo or podman; install one, or give --agent-image self or oci-archive:FILE")
		}
		if err != nil {
			return fmt.Errorf("%s cannot save %s; check --agent-image, or use --agent-image self: %s", step[0], image, bytes.TrimSpace(output))
		}
	}
	return nil
}

// goArch is Arch in the spelling of container images.
func (o *Options) goArch() string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[o.Arch], o.Arch, runtime.GOARCH)
}
