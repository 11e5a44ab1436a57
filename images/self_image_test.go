package images

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

func TestImageFromBinary(t *testing.T) {
	if testing.Short() {
		t.Skip("needs root, go and buildah")
	}
	dir := t.TempDir()
	shell := func(script string) string {
		t.Helper()
		cmd := exec.Command("bash", "-euc", script)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	shell(`echo 'package main; func main() { println("started") }' > main.go; CGO_ENABLED=0 go build -o static main.go`)
	binary := filepath.Join(dir, "static")
	archive, err := imageFromBinary(binary, runtime.GOARCH, dir)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := imageFromBinary(binary, runtime.GOARCH, dir); err != nil || !bytes.Equal(archive, again) {
		t.Errorf("the same binary gave another image, or %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "agent.tar"), archive, 0o600); err != nil {
		t.Fatal(err)
	}
	got := shell(`buildah() { command buildah --root "$PWD/images" --runroot "$PWD/run" --storage-driver vfs "$@"; }
		container=$(buildah from -q oci-archive:agent.tar)
		root=$(buildah mount "$container")
		test -k "$root/tmp"
		chroot "$root" "$(buildah inspect --format '{{index .OCIv1.Config.Entrypoint 0}}' "$container")"`)
	if !strings.HasSuffix(got, "started\n") {
		t.Errorf("the image's entry point said %q", got)
	}

	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	for _, c := range []struct{ binary, arch, want string }{
		{binary, other, "another architecture"},
		{"/bin/bash", runtime.GOARCH, "CGO_ENABLED=0"},
		{filepath.Join(dir, "main.go"), runtime.GOARCH, "for Linux"},
	} {
		if _, err := imageFromBinary(c.binary, c.arch, dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s for %s: got %v, want %q", c.binary, c.arch, err, c.want)
		}
	}
}

func TestPrivateKeyIsFoundAcrossPieces(t *testing.T) {
	for before := 32<<10 - 300; before < 32<<10+10; before += 7 {
		files := fstest.MapFS{"file": {Data: []byte(strings.Repeat("x", before) + "-----BEGIN OPENSSH PRIVATE KEY-----")}}
		if found, err := scanFile(files, "file"); err != nil || found != (fileKinds{privateKey: true}) {
			t.Errorf("after %d bytes: got %+v and %v", before, found, err)
		}
	}
}
