package butane

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/repo"
)

// localFiles checks the files that one template asks Butane to read. Butane
// itself follows links out of its folder, and reads files of any size.
type localFiles struct {
	folder repo.Folder
	size   int64 // of all files so far
}

// resolve returns the name to give Butane, relative to the repository's root.
// It warns about files that cannot work on Linux as they were saved.
func (l *localFiles) resolve(name string, isTree bool) (relative string, warnings []string, err error) {
	root, relative, err := l.folder.Resolve(name)
	if errors.Is(err, repo.ErrNotExist) {
		return "", nil, fmt.Errorf("there is no such file as %s; the name is relative to the template's folder", filepath.Join(l.folder.Path, name))
	} else if err != nil {
		return "", nil, err
	}
	l.folder.Root = root
	start := filepath.Join(root, relative)
	err = filepath.Walk(start, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case !isTree && !info.Mode().IsRegular():
			return errors.New("it is not a regular file; for a folder, use storage.trees")
		case path != start && info.Name() == ".git":
			return errors.New("the tree contains .git; name a subfolder instead")
		}
		if l.size += info.Size(); l.size > yamldoc.MaxSize {
			return errors.New("the template's local files exceed the limit of 16 MiB; give large files a source URL")
		}
		if !info.Mode().IsRegular() {
			return nil
		}
		head, err := readHead(path)
		shown := filepath.ToSlash(relative + strings.TrimPrefix(path, start))
		if repo.IsLFSPointer(head) {
			return fmt.Errorf("%s: %w", shown, repo.ErrLFSPointer)
		}
		if fault := encodingFault(path, head); fault != "" && len(warnings) < 10 {
			warnings = append(warnings, shown+" "+fault)
		}
		return err
	})
	return relative, warnings, repo.WithoutPath(err)
}

// readHead returns the start of a file.
func readHead(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, 256))
}

var keyOrUnitStart = regexp.MustCompile(`^((ssh|ecdsa|sk)-\S+ AAAA|\[(Unit|Service|Timer|Mount|Socket|Container)\])`)

// shellFileName matches the scripts that need no #! line, because a shell reads them.
var shellFileName = regexp.MustCompile(`(\.sh|bashrc|bash_profile)$`)

// encodingFault says why a script, a unit or a file of SSH keys that starts with head cannot work, or returns "".
func encodingFault(name string, head []byte) string {
	text := yamldoc.Text(head)
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	isScript := bytes.HasPrefix(text, []byte("#!")) || len(text) > 0 && shellFileName.MatchString(name)
	switch {
	case !isScript && !keyOrUnitStart.Match(text):
	case text[0] == '[' && head[0] == 0xef: // systemd skips the byte order mark of UTF-8
	case head[0] != text[0] && head[0] != '\r':
		return "starts with a byte order mark, so it will not work on Linux; save it as UTF-8 without a BOM"
	case isScript && bytes.HasSuffix(firstLine, []byte("\r")):
		return "is a script with Windows line endings (CRLF), so Linux cannot run it; save it with LF, and set eol=lf for it in .gitattributes"
	}
	return ""
}
