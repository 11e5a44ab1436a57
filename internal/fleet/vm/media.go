package vm

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

func (b *builder) media() error {
	if b.boot.NoReboot {
		b.Args = append(b.Args, "-no-reboot")
	}
	if b.boot.ISO != "" {
		b.add("-drive", options("if=none,id=iso,format=raw,media=cdrom,readonly=on").with("file.filename", b.boot.ISO))
		b.devices = append(b.devices, options("ide-cd,drive=iso,bus=ide.5").with("bootindex", b.bootIndex(ISO)))
	}
	if b.boot.Kernel == "" {
		return nil
	}
	b.Args = append(b.Args, "-kernel", b.boot.Kernel, "-append", b.boot.Args)
	switch len(b.boot.Initrds) {
	case 0:
		return nil
	case 1:
		b.Args = append(b.Args, "-initrd", b.boot.Initrds[0])
		return nil
	}
	joined := filepath.Join(b.Dir, "initrd.img")
	b.Args = append(b.Args, "-initrd", joined)
	return joinInitrds(joined, b.boot.Initrds)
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
