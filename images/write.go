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
	name, err := resolveTarget(name)
	if err != nil {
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

var errEmptyOutput = problem.Failedf("--out is empty; give a name")

// resolveTarget returns the file to replace. It follows links, because a rename
// would replace the link itself, even one such as /dev/stdout.
func resolveTarget(name string) (string, error) {
	if name == "" {
		return "", errEmptyOutput
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return "", problem.Invalidf("%s is a folder or a device; write to a file, and then copy that file to the USB stick", name)
	} else if err == nil {
		return filepath.EvalSymlinks(name)
	}
	if _, err := os.Stat(filepath.Dir(name)); errors.Is(err, fs.ErrNotExist) {
		return "", problem.Failedf("cannot write %s, because there is no folder %s; create it", name, filepath.Dir(name))
	}
	return name, nil
}
