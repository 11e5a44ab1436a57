package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"example.com/piezo/images/internal/iso9660"
	"example.com/piezo/internal/text/problem"
)

// embedArea is the second initramfs image of a CoreOS Live ISO. The boot loaders
// append it to the first, at whatever length it has, and Secure Boot checks neither.
const embedArea = "images/ignition.img"

// WriteISO copies a CoreOS Live ISO to out with the config in it, using the
// coreos-installer on PATH. If the config needs more than the 256 KiB that the
// ISO has for it, the ISO grows.
func (l *Live) WriteISO(ctx context.Context, in, out string) error {
	c, err := l.config()
	if err != nil {
		return err
	}
	source, err := os.Stat(in)
	if err != nil {
		return problem.Invalidf("%v; give the name of a CoreOS Live ISO", err)
	}
	if target, err := os.Stat(out); err == nil && os.SameFile(source, target) {
		return problem.Invalidf("%s is both the input and the output; give the new ISO another name", out)
	}
	if out, err = resolveTarget(out); err != nil {
		return err
	}
	// Beside the output, so that a rename replaces it atomically.
	work, err := os.MkdirTemp(filepath.Dir(out), ".piezo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	iso := filepath.Join(work, "out.iso")
	if err := l.copyISO(ctx, in, iso, work); err != nil {
		return err
	}
	file, err := os.OpenFile(iso, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	err = errors.Join(l.embedConfig(ctx, file, c, in, work), file.Chmod(l.mode()), file.Close())
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	return os.Rename(iso, out)
}

// copyISO has coreos-installer check the ISO, including that it supports
// keyfiles, and copy it with the kernel arguments.
func (l *Live) copyISO(ctx context.Context, in, out, work string) error {
	args := []string{"iso", "customize", "--output=" + out}
	for _, file := range l.Keyfiles {
		name := filepath.Join(work, file.Name)
		if err := os.WriteFile(name, file.Data, 0o600); err != nil {
			return err
		}
		args = append(args, "--network-keyfile="+name)
	}
	for _, karg := range l.Kargs {
		args = append(args, "--live-karg-append="+karg)
	}
	if output, err := exec.CommandContext(ctx, "coreos-installer", append(args, "--", in)...).CombinedOutput(); err != nil {
		return isoError(in, string(output), err)
	}
	return nil
}

// embedConfig fills the embed area of iso, which is a copy of the file in.
func (l *Live) embedConfig(ctx context.Context, iso *os.File, c *config, in, work string) error {
	info, err := iso.Stat()
	if err != nil {
		return err
	}
	image, err := iso9660.Open(iso, info.Size())
	if err == nil {
		_, err = image.Contents(embedArea)
	}
	if err != nil {
		return problem.Invalidf("%s is not a CoreOS Live ISO for x86_64 or aarch64: %v", in, err)
	}
	if arch := kernelArch(image); arch != "" && l.arch != "" && arch != l.arch {
		return problem.Invalidf("%s is for %s, but this piezo binary is for %s, so --agent-image self would not start; give --agent-image an image for %[2]s, such as oci-archive:FILE from a release", in, arch, l.arch)
	}
	initrd, err := os.CreateTemp(work, "")
	if err != nil {
		return err
	}
	defer func() { _ = initrd.Close() }()
	defer context.AfterFunc(ctx, func() { _ = initrd.Close() })() // compressing may take a minute
	if err := l.writeInitrd(initrd, c); err != nil {
		return err
	}
	if info, err = initrd.Stat(); err != nil {
		return err
	}
	if err := image.Replace(embedArea, io.NewSectionReader(initrd, 0, info.Size())); err != nil {
		return fmt.Errorf("cannot put the config into a copy of %s: %w", in, err)
	}
	return nil
}

// kernelArch returns the architecture of an ISO's kernel, or "" if it is unknown.
func kernelArch(image *iso9660.Image) string {
	for _, name := range []string{"images/pxeboot/vmlinuz", "images/vmlinuz"} {
		var header [0x206]byte
		kernel, err := image.Contents(name)
		if err == nil {
			_, err = io.ReadFull(kernel, header[:])
		}
		switch magic := string(header[:2]); {
		case err != nil:
		case string(header[0x202:]) == "HdrS":
			return "amd64"
		case magic == "MZ" || magic == "\x1f\x8b": // an EFI program, or gzip
			return "arm64"
		}
	}
	return ""
}

func isoError(in, output string, err error) error {
	output, _, _ = strings.Cut(output, "Stack backtrace:") // it follows if RUST_BACKTRACE is set
	output = strings.Join(strings.Fields(strings.TrimPrefix(output, "Error: ")), " ")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New(`coreos-installer is not on PATH; install it, or give the output of "piezo live ignition" to coreos-installer on another machine`)
	case strings.Contains(output, "already customized"):
		return problem.Invalidf("%s is already customised; start from the ISO as it was downloaded", in)
	case strings.Contains(output, "ISO9660"), strings.Contains(output, "Unrecognized CoreOS ISO"):
		return problem.Invalidf("%s is not a CoreOS Live ISO (%s); use the ISO as it was downloaded", in, output)
	}
	return fmt.Errorf("coreos-installer cannot customise %s (%w): %s", in, err, output)
}
