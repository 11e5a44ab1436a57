package rootfs

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// An entry is one of the config's files, directories and links.
type entry struct {
	*types.Node
	kind     nodeKind
	resolved string // its path after following links
	file     *types.File
	link     *types.Link
}

func (e entry) isHardLink() bool { return e.link != nil && value(e.link.Hard) }

// createEntries creates the files, directories and links in Ignition's order:
// all paths are resolved first, shallow ones are created first, and hard links last.
func (s *simulation) createEntries() {
	storage := &s.config.Storage
	entries := make([]entry, 0, len(storage.Directories)+len(storage.Files)+len(storage.Links))
	for i := range storage.Directories {
		entries = append(entries, entry{Node: &storage.Directories[i].Node, kind: directory})
	}
	for i := range storage.Files {
		entries = append(entries, entry{Node: &storage.Files[i].Node, kind: file, file: &storage.Files[i]})
	}
	for i := range storage.Links {
		entries = append(entries, entry{Node: &storage.Links[i].Node, kind: link, link: &storage.Links[i]})
	}
	names := make(map[string]string, len(entries))
	var ordered, hardLinks []entry
	for _, e := range entries {
		e.resolved = s.resolve(e.Path)
		switch other, taken := names[e.resolved]; {
		case taken:
			s.refuse(e.Path, "%s and %s are the same path, %s, after following links, and Ignition refuses that; keep one of the two", e.Path, other, e.resolved)
		case e.isHardLink():
			hardLinks = append(hardLinks, e)
		default:
			ordered = append(ordered, e)
		}
		names[e.resolved] = e.Path
	}
	slices.SortStableFunc(ordered, func(a, b entry) int { return depth(a.resolved) - depth(b.resolved) })
	for _, e := range append(ordered, hardLinks...) {
		s.createEntry(e)
	}
}

func (s *simulation) createEntry(e entry) {
	existing, overwrite := s.lookup(e.resolved), value(e.Overwrite)
	switch {
	case e.resolved == "/" || e.resolved == "/etc" || e.resolved == "/var" || s.isMountPoint(e.resolved):
		if overwrite || e.kind != directory {
			s.refuse(e.Path, "%s is a mount point, which Ignition cannot replace; list it only as a directory, without overwrite", e.Path)
		}
		s.checkOwner(e)
		return
	case existing.kind == link && e.kind == link && !overwrite && !e.isHardLink() && path.Clean(existing.target) == path.Clean(value(e.link.Target)):
		return // Ignition leaves an equal link alone
	case existing.kind == link && existing.origin == "" && e.kind == directory && isBelow(linkTarget(e.resolved, existing), "/var"):
		s.refuse(e.Path, "%s is a link on CoreOS, not a directory; use %s", e.Path, linkTarget(e.resolved, existing))
		return
	case !s.checkWritable(e.Path, e.Path, e.resolved):
		return
	}
	keepsExisting := e.kind == directory || e.kind == file && e.file.Contents.Source == nil
	switch m := s.noteWrite(e.Path, e.resolved); {
	case overwrite && existing.kind == directory:
		s.emptyDirectory(e.resolved)
	case overwrite, keepsExisting && existing.kind == e.kind:
	case existing.kind != absent:
		s.reportExisting(e, existing)
	case s.reinstall && m != nil && !m.wiped && e.kind == file && !keepsExisting:
		s.warn(e.Path, "%s is on the filesystem at %s, which this reinstall reuses, and the boot stops if the file is still there; add overwrite: true", e.Path, m.path)
	}
	created := node{kind: e.kind, origin: byConfig, entry: e.file}
	switch {
	case e.isHardLink():
		created.kind = file
		s.checkHardLink(e)
	case e.kind == link:
		created.target = value(e.link.Target)
	case e.kind == file:
		s.checkContents(e.file)
	}
	if !e.isHardLink() {
		s.checkOwner(e)
	}
	s.put(e.resolved, created)
}

func (s *simulation) isMountPoint(resolved string) bool {
	m := s.mountOf(resolved)
	return m != nil && m.path == resolved
}

func (s *simulation) reportExisting(e entry, existing node) {
	sure := s.isSure(existing.presence)
	origin := cmp.Or(existing.origin, "the image already has")
	if !sure {
		origin = "some CoreOS images already have"
	}
	remedy := "add overwrite: true"
	switch {
	case existing.kind == directory && e.kind == file:
		remedy = "name a file inside it"
	case existing.kind == file && e.kind == file:
		remedy += ", or use append"
	}
	s.report(sure, e.Path, "%s the %s %s, and Ignition stops the boot rather than replace it; %s", origin, existing.kind, e.Path, remedy)
}

func (s *simulation) checkHardLink(e entry) {
	target := s.resolve("/" + value(e.link.Target))
	switch kind := s.lookup(target).kind; {
	case kind == directory:
		s.refuse(e.Path, "%s cannot be a hard link to the directory %s; remove hard: true", e.Path, target)
	case s.mountPoint(target) != s.mountPoint(e.resolved):
		s.refuse(e.Path, "%s cannot be a hard link to %s, which is on another mount; remove hard: true", e.Path, target)
	case kind == absent:
		m := s.mountOf(target)
		sure := !s.config.Incomplete && (m == nil || m.wiped) && (isBelow(target, "/var") || s.image.isComplete(target))
		s.report(sure, e.Path, "the config does not create %s, and the boot stops if this target of the hard link %s is missing; create it, or remove hard: true", target, e.Path)
	}
}

// checkContents finds inline data that Ignition will fail to unpack or to verify.
func (s *simulation) checkContents(f *types.File) {
	s.checkResource(f.Path, f.Contents)
	for _, r := range f.Append {
		s.checkResource(f.Path, r)
	}
}

func (s *simulation) checkResource(name string, r types.Resource) {
	// Unpacking every file for every machine would be slow, so a gzip header is trusted.
	suspectGzip := value(r.Compression) != "" && !strings.Contains(r.Key()[:min(len(r.Key()), 80)], ";base64,H4sI")
	if r.Verification.Hash == nil && !suspectGzip {
		return
	}
	data, known, err := s.config.Contents(name, r)
	function, want, _ := r.Verification.HashParts()
	switch {
	case !known:
	case err != nil:
		s.refuse(name, "the contents of %s cannot be unpacked: %v; remove compression, or give gzip data", name, err)
	case function == "sha256" && !strings.EqualFold(want, fmt.Sprintf("%x", sha256.Sum256(data))),
		function == "sha512" && !strings.EqualFold(want, fmt.Sprintf("%x", sha512.Sum512(data))):
		s.refuse(name, "the contents of %s do not match its verification hash; update the hash, or remove it", name)
	}
}

// text returns all that the config writes to a file, if piezo can read all of it.
func (s *simulation) text(f *types.File) (string, bool) {
	var text []byte
	for _, r := range append([]types.Resource{f.Contents}, f.Append...) {
		if r.Source == nil {
			continue
		}
		data, known, err := s.config.Contents(f.Path, r)
		if !known || err != nil {
			return "", false
		}
		text = append(text, data...)
	}
	return string(text), true
}
