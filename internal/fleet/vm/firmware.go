package vm

import (
	"errors"
	"os"
	"path/filepath"
)

// ovmf lists where distributions keep UEFI firmware and its blank variables.
var ovmf = []struct{ code, vars string }{
	{"/usr/share/OVMF/OVMF_CODE_4M.fd", "/usr/share/OVMF/OVMF_VARS_4M.fd"},
	{"/usr/share/edk2/ovmf/OVMF_CODE.fd", "/usr/share/edk2/ovmf/OVMF_VARS.fd"},
	{"/usr/share/edk2/x64/OVMF_CODE.4m.fd", "/usr/share/edk2/x64/OVMF_VARS.4m.fd"},
	{"/usr/share/qemu/ovmf-x86_64-4m-code.bin", "/usr/share/qemu/ovmf-x86_64-4m-vars.bin"},
}

func (b *builder) firmware() error {
	if b.Facts.Firmware.SecureBoot {
		b.addDifference("Secure Boot is off")
	}
	if tpm := b.Facts.Firmware.TPM; tpm != nil && *tpm {
		b.addDifference("there is no TPM")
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
