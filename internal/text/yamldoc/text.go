package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is the error for a file larger than MaxSize.
var ErrTooLarge = tooLarge(MaxSize)

func tooLarge(limit int64) error {
	return fmt.Errorf("the file is larger than the limit of %d MiB; make it smaller", limit>>20)
}

// Read reads at most MaxSize bytes, from a pipe too.
func Read(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	return data, err
}

// ReadStream is [Read] for a file that the user names. Unlike [ReadFile], it also accepts a named pipe.
func ReadStream(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Read(file)
}

// ReadFile reads a regular file of at most MaxSize bytes.
func ReadFile(path string) ([]byte, error) { return read(os.Stat, os.ReadFile, path, MaxSize) }

// ReadBelow reads a regular file of at most limit bytes, and follows no link out of dir.
func ReadBelow(dir, name string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return read(root.Stat, root.ReadFile, name, limit)
}

func read(stat func(string) (fs.FileInfo, error), readFile func(string) ([]byte, error), name string, limit int64) ([]byte, error) {
	info, err := stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit:
		return nil, tooLarge(limit)
	}
	return readFile(name)
}

// Text converts a file to UTF-8 with Unix line ends. A byte order mark selects UTF-8 or UTF-16.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // replaces bad input, and never fails
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// Bool reads text as YAML 1.1 and spreadsheets write booleans.
func Bool(text string) (b, ok bool) {
	if len(text) > 16 {
		return false, false
	}
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}
