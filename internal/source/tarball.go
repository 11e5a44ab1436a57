package source

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

func (f *Fetcher) tarball(ctx context.Context, src location, old *snapshot) (*snapshot, error) {
	if f.keyring != nil {
		return nil, problem.Unsafef("a tarball has no signature, but --trust-key requires one; use a git URL")
	}
	body, version, err := f.openTarball(ctx, src, old)
	if err != nil || body == nil {
		return old, err
	}
	defer func() { _ = body.Close() }()
	snap, err := f.unpack(src, version, func(snap *snapshot, u *unpacker) (string, error) {
		digest := sha256.New()
		in := &limitedReader{Reader: io.TeeReader(body, digest), left: maxBytes, tooBig: errTooBig}
		if snap.Commit, err = untar(in, u); err != nil {
			return "", in.cause(err)
		}
		snap.digest = string(digest.Sum(nil))
		if src.cleartext() {
			snap.warnings = []string{cleartextWarning}
		}
		return topFolder(u.root.FS()), nil
	})
	if err == nil && old != nil && snap.digest != "" && snap.digest == old.digest {
		old.version = version
		return old, os.RemoveAll(snap.root)
	}
	return snap, err
}

// openTarball returns no body if old is current. A version is the header that
// asks the server whether it is.
func (f *Fetcher) openTarball(ctx context.Context, src location, old *snapshot) (body io.ReadCloser, version string, err error) {
	if src.local() {
		file, err := os.Open(src.url.Path)
		if errors.Is(err, fs.ErrNotExist) {
			err = notFoundError("no such file; check the path")
		}
		return file, "", err
	}
	header := http.Header{}
	conditional := old != nil && old.version != ""
	if conditional {
		name, value, _ := strings.Cut(old.version, ":")
		header.Set(name, value)
	}
	response, err := send(ctx, f.network.client(f.credentials.forLocation(src)), http.MethodGet, src.url.String(), header, nil)
	if err != nil {
		return nil, "", err
	}
	switch {
	case response.StatusCode == http.StatusNotModified && conditional:
		return nil, "", response.Body.Close()
	case response.ContentLength > maxBytes:
		_ = response.Body.Close()
		return nil, "", errTooBig
	}
	// A file that changes again within the second of its date keeps that date.
	if etag, date := response.Header.Get("ETag"), response.Header.Get("Last-Modified"); etag != "" {
		version = "If-None-Match:" + etag
	} else if date != "" && date != response.Header.Get("Date") {
		version = "If-Modified-Since:" + date
	}
	return response.Body, version, nil
}

// untar returns the commit that git archive recorded, if any.
func untar(in io.Reader, u *unpacker) (commit string, err error) {
	zipped, err := gzip.NewReader(in)
	if err != nil {
		return "", problem.Invalidf("this is not a gzip file; check that the URL returns the tarball and not a login page")
	}
	// Beside the files, there is room for each one's header and padding.
	plain := &limitedReader{Reader: zipped, left: maxBytes + maxFiles<<10, tooBig: errTooBig}
	for archive := tar.NewReader(plain); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err != nil {
			break
		}
		if id := header.PAXRecords["comment"]; header.Typeflag == tar.TypeXGlobalHeader && fullCommit.MatchString(id) {
			commit = id
		}
		if err = untarEntry(header, archive, u); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if errors.Is(err, io.EOF) {
		// The checksum comes after the archive's end.
		_, err = io.Copy(io.Discard, plain)
	}
	if err != nil && !permanent(err) {
		err = fmt.Errorf("cannot unpack the tarball: %v; check that the file is complete", err)
	}
	return commit, err
}

func untarEntry(h *tar.Header, content io.Reader, u *unpacker) error {
	name := path.Clean(h.Name)
	// macOS adds a ._ file beside each real one.
	if h.Typeflag == tar.TypeXGlobalHeader || strings.HasPrefix(path.Base(name), "._") {
		return u.usage.add(".", h.Size)
	}
	switch h.Typeflag {
	case tar.TypeDir:
		if u.folders[name] {
			return u.usage.add(name, 0)
		}
		return u.folder(name)
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.file(name, h.Mode&0o100 != 0, h.Size, content)
	case tar.TypeSymlink:
		return u.symlink(name, h.Linkname)
	case tar.TypeLink:
		info, err := u.root.Lstat(h.Linkname)
		if err != nil || !info.Mode().IsRegular() {
			return linkError(name)
		}
		if err := u.reserve(name, info.Size()); err != nil {
			return err
		}
		return nameError(name, u.root.Link(h.Linkname, name))
	}
	return problem.Invalidf("%q is not a file, folder or link; leave it out of the tarball", name)
}

// topFolder returns the one folder that wraps the fleet, or ".".
func topFolder(files fs.FS) string {
	entries, _ := fs.ReadDir(files, ".")
	if len(entries) != 1 || !entries[0].IsDir() {
		return "."
	}
	// An include may consist of its rules folder alone.
	name := entries[0].Name()
	inside, _ := fs.ReadDir(files, name)
	wraps := slices.ContainsFunc(inside, func(e fs.DirEntry) bool { return e.Name() == "fleet.yaml" || e.Name() == "rules" })
	if name == "rules" && !wraps {
		return "."
	}
	return name
}
