package main

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/source"
	"example.com/piezo/render"
)

// saveFleet copies the fleet into dir, and checks the copy as a machine will
// find it: no commit can fix a fleet that is embedded.
func (m *mediaFlags) saveFleet(ctx context.Context, fetcher *load.Loader, dir string) error {
	fleet, err := fetcher.Save(ctx, m.fleet, dir)
	if err != nil {
		return err
	}
	if err := checkEmbeddedSize(os.DirFS(dir)); err != nil {
		return err
	}
	if err := m.checkEmbeddedFiles(os.DirFS(dir), !fleet.Fetched); err != nil {
		return err
	}
	offline, err := load.New(source.Options{Embedded: dir})
	if err != nil {
		return err
	}
	defer offline.Close()
	renderer, err := render.New(sealed(*m.ageKeys))
	if err != nil {
		return err
	}
	// A folder may lean on its neighbours, which do not travel.
	if fleet = offline.Load(ctx, fleet.Source); fleet.Problems.Fatal() {
		return fleet.Problems
	}
	report, err := check.Fleet(ctx, fleet, renderer)
	if err != nil {
		return err
	}
	return append(m.problems, report.Invalid()...).Err()
}

// eachEmbedded visits the copy's files. shown lacks the numbered folder that each source has.
func eachEmbedded(fleet fs.FS, visit func(name, shown string) error) error {
	return fs.WalkDir(fleet, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		_, shown, _ := strings.Cut(name, "/")
		return visit(name, shown)
	})
}

func checkEmbeddedSize(fleet fs.FS) error {
	var total, largest int64
	var culprit string
	err := eachEmbedded(fleet, func(name, shown string) error {
		info, err := fs.Stat(fleet, name)
		if err != nil {
			return err
		}
		if total += info.Size(); info.Size() > largest {
			largest, culprit = info.Size(), shown
		}
		return nil
	})
	if err == nil && total > maxEmbedded {
		return usage("the fleet is larger than the 64 MiB that media can carry; its largest file is %s (%s)", culprit, humanize.IBytes(uint64(largest)))
	}
	return err
}

// checkEmbeddedFiles finds secrets without a key and, in a local folder, what lies there by accident.
func (m *mediaFlags) checkEmbeddedFiles(fleet fs.FS, local bool) error {
	const remedy = "which would travel along; move it out of the fleet's folder, or list it in .gitignore"
	privateKey := regexp.MustCompile(`AGE-SECRET-KEY-[A-Z0-9-]{50}|-----BEGIN [A-Z ]*PRIVATE KEY`)
	return eachEmbedded(fleet, func(name, shown string) error {
		data, err := fs.ReadFile(fleet, name)
		starts := func(prefix string) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte(prefix)) }
		switch {
		case len(*m.ageKeys) == 0 && (starts("age-encryption.org/") || starts("-----BEGIN AGE ENCRYPTED FILE")):
			m.refuse(shown, "a secret that no machine could decrypt; give --age-key")
		case !local:
		case privateKey.Match(data):
			m.refuse(shown, "a private key, %s", remedy)
		case strings.HasSuffix(name, "/piezo.img"), starts(`{"ignition"`) && bytes.Contains(data, []byte("/etc/piezo/install.flags")):
			m.refuse(shown, "earlier media, %s", remedy)
		}
		return err
	})
}
