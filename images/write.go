package images

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"example.com/piezo/internal/text/problem"
)

// writeFile replaces a file atomically, since machines may be booting from the old one.
func writeFile(name string, mode fs.FileMode, write func(io.Writer) error) error {
	if err := checkTarget(name); err != nil {
		return err
	}
	// renameio.WriteFile would keep the old file's mode, which may be too open for the new one.
	file, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	buffered := bufio.NewWriter(file)
	if err := errors.Join(write(buffered), buffered.Flush()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func checkTarget(name string) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return problem.Invalidf("%s is a folder or a device; write to a file, and then copy that file to the USB stick", name)
	}
	return nil
}
