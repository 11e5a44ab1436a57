package images

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
)

// maxEmbedded limits the fleet and the image, because Ignition holds several copies of its config in memory.
const maxEmbedded = 64 << 20

func (o *Options) embedFleet(live *Live, dir string, save func(dir string) error) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	live.Fleet, live.networkOnly = os.DirFS(dir), o.EmbedNetwork
	live.Secret = true // any template may hold a password or a pull secret
	invalidFleet := problem.From(save(dir))
	if err := checkFleetSize(live.Fleet); err != nil {
		return err
	}
	return append(o.checkFleetFiles(live.Fleet), invalidFleet...).Err()
}

// walkFleet visits the files of the copy. shown is a file's name without the numbered folder of its source.
func walkFleet(fleet fs.FS, visit func(name, shown string) error) error {
	return fs.WalkDir(fleet, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		_, shown, _ := strings.Cut(name, "/")
		return visit(name, shown)
	})
}

func checkFleetSize(fleet fs.FS) error {
	var total, largest int64
	var largestName string
	err := walkFleet(fleet, func(name, shown string) error {
		info, err := fs.Stat(fleet, name)
		if err != nil {
			return err
		}
		if total += info.Size(); info.Size() > largest {
			largest, largestName = info.Size(), shown
		}
		return nil
	})
	if err == nil && total > maxEmbedded {
		return problem.Invalidf("the fleet is larger than the 64 MiB that can be embedded; its largest file is %s (%s); if the fleet does not need that file, move it out of the folder or list it in .gitignore", largestName, humanize.IBytes(uint64(largest)))
	}
	return err
}

var privateKey = regexp.MustCompile(`AGE-SECRET-KEY-[A-Z0-9-]{50}|-----BEGIN [A-Z ]*PRIVATE KEY`)

// checkFleetFiles finds secrets that have no key, and files that were left in a local folder by accident.
func (o *Options) checkFleetFiles(fleet fs.FS) (problems problem.List) {
	const remedy = "which would be copied into the media; move it out of the fleet's folder, or list it in .gitignore"
	// With trust keys, the copy is of a commit and not of the folder.
	local := source.IsFolder(o.Fleet) && len(o.TrustKeys) == 0
	err := walkFleet(fleet, func(name, shown string) error {
		found, err := scanFile(fleet, name)
		switch pos := (problem.Pos{File: shown}); {
		case len(o.AgeKeys) == 0 && found.encrypted && o.EmbedFleet:
			problems.Add(problem.Invalid, pos, "no machine could decrypt this secret; give --age-key")
		case !local:
		case found.privateKey:
			problems.Add(problem.Invalid, pos, "this is a private key, %s", remedy)
		case strings.HasSuffix(name, "/"+initrdName), found.liveConfig:
			problems.Add(problem.Invalid, pos, "this is the output of an earlier \"piezo live\", %s", remedy)
		}
		return err
	})
	return append(problems, problem.From(err)...)
}

// fileKinds says what a file of the fleet is or contains.
type fileKinds struct{ encrypted, privateKey, liveConfig bool }

// scanFile reads in overlapping pieces, because a file may be too large to keep in memory.
func scanFile(fleet fs.FS, name string) (found fileKinds, err error) {
	const pieceSize, overlap = 32 << 10, 256
	file, err := fleet.Open(name)
	if err != nil {
		return found, err
	}
	defer func() { _ = file.Close() }()
	pieces := bufio.NewReaderSize(file, pieceSize)
	piece, err := pieces.Peek(pieceSize)
	starts := func(prefix string) bool { return bytes.HasPrefix(bytes.TrimSpace(piece), []byte(prefix)) }
	found.encrypted = starts("age-encryption.org/") || starts("-----BEGIN AGE ENCRYPTED FILE")
	for ignition := starts(`{"ignition"`); ; piece, err = pieces.Peek(pieceSize) {
		// The search for "KEY" is many times faster than the pattern.
		found.privateKey = found.privateKey || bytes.Contains(piece, []byte("KEY")) && privateKey.Match(piece)
		found.liveConfig = found.liveConfig || ignition && bytes.Contains(piece, []byte(flagsFile))
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return found, err
		}
		_, _ = pieces.Discard(pieceSize - overlap) // it is in the buffer
	}
}
