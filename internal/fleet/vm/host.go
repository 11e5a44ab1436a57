package vm

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// KVM reports whether this host runs guests at full speed. It lets the firmware
// of an empty machine run to its reboot, since /dev/kvm can exist and not work.
var KVM = sync.OnceValue(func() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, QEMU, "-accel", "kvm", "-cpu", "host", "-machine", "q35", "-nodefaults",
		"-display", "none", "-no-reboot", "-boot", "reboot-timeout=0").Run() == nil
})

// ovmf lists where distributions keep UEFI firmware and its blank variables.
var ovmf = []struct{ code, vars string }{
	{"/usr/share/OVMF/OVMF_CODE_4M.fd", "/usr/share/OVMF/OVMF_VARS_4M.fd"},
	{"/usr/share/edk2/ovmf/OVMF_CODE.fd", "/usr/share/edk2/ovmf/OVMF_VARS.fd"},
	{"/usr/share/edk2/x64/OVMF_CODE.4m.fd", "/usr/share/edk2/x64/OVMF_VARS.4m.fd"},
	{"/usr/share/qemu/ovmf-x86_64-4m-code.bin", "/usr/share/qemu/ovmf-x86_64-4m-vars.bin"},
}

func (b *builder) firmware() error {
	if b.Facts.Firmware.SecureBoot {
		b.differs("Secure Boot is off")
	}
	if tpm := b.Facts.Firmware.TPM; tpm != nil && *tpm {
		b.differs("there is no TPM")
	}
	if b.Facts.Firmware.Mode != "uefi" {
		return nil
	}
	for _, files := range ovmf {
		blank, err := os.ReadFile(files.vars)
		if err != nil {
			continue
		}
		vars := filepath.Join(b.Dir, "uefi-variables.fd")
		b.add("-drive", options("if=pflash,format=raw,readonly=on").with("file.filename", files.code))
		b.add("-drive", options("if=pflash,format=raw").with("file.filename", vars))
		if _, err := os.Stat(vars); err == nil {
			return nil
		}
		return os.WriteFile(vars, blank, 0o600)
	}
	return errors.New("the machine boots by UEFI and this host has no firmware for it; install the package ovmf or edk2-ovmf")
}

// joinInitrds does what a boot loader does with several initrds.
func joinInitrds(path string, initrds []string) (err error) {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	for _, initrd := range initrds {
		in, err := os.Open(initrd)
		if err != nil {
			return err
		}
		size, err := io.Copy(out, in)
		if err := errors.Join(err, in.Close()); err != nil {
			return err
		}
		// The kernel looks for the next archive at a multiple of four bytes.
		if _, err := out.Write(make([]byte, -size&3)); err != nil {
			return err
		}
	}
	return nil
}
