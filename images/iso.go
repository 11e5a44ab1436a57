package images

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// WriteISO copies a CoreOS Live ISO to out with the config in it, using the
// coreos-installer on PATH. An ISO has 256 KiB for that, after compression.
func (l *Live) WriteISO(ctx context.Context, in, out string) error {
	config, err := l.Ignition()
	if err != nil {
		return err
	}
	source, err := os.Stat(in)
	if err != nil {
		return invalid("%v; give the name of a CoreOS Live ISO", err)
	}
	if target, err := os.Stat(out); err == nil && os.SameFile(source, target) {
		return invalid("%s is both the input and the output; give the new ISO another name", out)
	}
	if err := checkTarget(out); err != nil {
		return err
	}
	// Beside the output, so that a rename replaces it atomically.
	work, err := os.MkdirTemp(filepath.Dir(out), ".piezo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	iso := filepath.Join(work, "out.iso")
	args := []string{"iso", "customize", "--output=" + iso}
	stage := func(flag string, file File) error {
		name := filepath.Join(work, file.Name)
		args = append(args, flag+"="+name)
		return os.WriteFile(name, file.Data, 0o600)
	}
	err = stage("--live-ignition", File{"live.ign", config})
	for _, file := range l.Keyfiles {
		err = errors.Join(err, stage("--network-keyfile", file))
	}
	if err != nil {
		return err
	}
	for _, karg := range l.Kargs {
		args = append(args, "--live-karg-append="+karg)
	}
	if output, err := exec.CommandContext(ctx, "coreos-installer", append(args, "--", in)...).CombinedOutput(); err != nil {
		return isoError(in, string(output), err)
	}
	if err := os.Chmod(iso, l.mode()); err != nil {
		return err
	}
	return os.Rename(iso, out)
}

func isoError(in, output string, err error) error {
	output = strings.Join(strings.Fields(strings.TrimPrefix(output, "Error: ")), " ")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New(`coreos-installer is not on PATH; install it, or give the output of "piezo live ignition" to coreos-installer on another machine`)
	case strings.Contains(output, "initramfs is too large"):
		return invalid("the config does not fit in the 256 KiB that an ISO has for it (%s); serve the fleet from git, or use PXE", output)
	case strings.Contains(output, "already customized"):
		return invalid("%s is already customised; start from the ISO as it was downloaded", in)
	case strings.Contains(output, "ISO9660"):
		return invalid("%s is not a CoreOS Live ISO (%s); use the ISO as it was downloaded", in, output)
	}
	return fmt.Errorf("coreos-installer cannot customise %s (%w): %s", in, err, output)
}
