package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"example.com/piezo/internal/text/problem"
)

func (f *Fetcher) git(ctx context.Context, src location, old *snapshot) (*snapshot, error) {
	if src.local() {
		return f.localGit(src, old)
	}
	if old != nil && old.refusal == nil && src.pinned() {
		return old, nil
	}
	server, refs, err := f.connect(ctx, src)
	if err != nil {
		return nil, err
	}
	defer server.close()
	want, err := resolve(refs, src)
	if err != nil {
		return nil, err
	}
	// A commit that was missing can appear only when some ref has moved.
	version := want.String()
	if want.IsZero() || src.pinned() {
		version = fmt.Sprint(tips(refs))
	}
	if old != nil && old.version == version {
		return old, nil
	}

	return f.unpack(src, version, func(snap *snapshot, u *unpacker) (string, error) {
		objects, err := newPack(f.temp)
		if err != nil {
			return "", err
		}
		defer objects.close()
		if !want.IsZero() {
			err = download(ctx, server, refs, objects, []plumbing.Hash{want}, 1)
		}
		// Not every server sends a commit that no ref points to, and none accepts an abbreviation.
		if want.IsZero() || errors.Is(err, errNoPack) && !permanent(err) && !slices.Contains(tips(refs), want) {
			want, err = f.searchHistory(ctx, src, want, objects)
		}
		if err != nil {
			return "", err
		}
		return ".", f.verifyAndExport(objects, want, src, snap, u)
	})
}

// verifyAndExport checks a commit's signature, and only then writes its files.
func (f *Fetcher) verifyAndExport(objects storer.EncodedObjectStorer, hash plumbing.Hash, src location, snap *snapshot, u *unpacker) error {
	found, err := object.GetObject(objects, hash)
	for tag, ok := found.(*object.Tag); ok && err == nil; tag, ok = found.(*object.Tag) {
		found, err = tag.Object()
	}
	commit, ok := found.(*object.Commit)
	if err != nil || !ok {
		return problem.Failedf("%.12s is not a readable commit; name a branch, a tag or a commit", hash)
	}
	// A pinned include needs no signature: the signed commit contains its hash.
	if pinnedInclude := src.included && src.pinned(); f.keyring != nil && !pinnedInclude {
		if err := f.keyring.verify(commit); err != nil {
			return err
		}
	}
	snap.Commit = commit.Hash.String()
	snap.warnings, err = export(objects, commit, src.subdir, u)
	if src.cleartext() && !src.pinned() && f.keyring == nil {
		snap.warnings = append(snap.warnings, cleartextWarning)
	}
	return err
}

// resolve returns the zero hash for what may be an abbreviated commit.
func resolve(refs *packp.AdvRefs, src location) (plumbing.Hash, error) {
	if src.pinned() {
		return src.pin(), nil // even if a branch has that name
	}
	if src.ref == "" || src.ref == "HEAD" {
		if refs.Head == nil {
			return plumbing.ZeroHash, problem.Failedf("the repository has no default branch; add #BRANCH to the URL")
		}
		return *refs.Head, nil
	}
	branch, isBranch := refs.References["refs/heads/"+src.ref]
	tag, isTag := refs.References["refs/tags/"+src.ref]
	full, isFull := refs.References[src.ref]
	switch {
	case isFull:
		return full, nil
	case isBranch && isTag && branch != tag && branch != refs.Peeled["refs/tags/"+src.ref]:
		return plumbing.ZeroHash, problem.Invalidf("%s is both a branch and a tag; write #refs/heads/%[1]s or #refs/tags/%[1]s", src.ref)
	case isBranch:
		return branch, nil
	case isTag:
		return tag, nil
	case shortCommit.MatchString(src.ref):
		return plumbing.ZeroHash, nil
	}
	return plumbing.ZeroHash, noRef(src.ref)
}

func noRef(ref string) error {
	return notFound("the repository has no branch, tag or commit %q; check the name, and that it is pushed", ref)
}

// tips returns what the branches and tags point at.
func tips(refs *packp.AdvRefs) []plumbing.Hash {
	var hashes []plumbing.Hash
	if refs.Head != nil {
		hashes = append(hashes, *refs.Head)
	}
	for name, hash := range refs.References {
		if ref := plumbing.ReferenceName(name); ref.IsBranch() || ref.IsTag() {
			hashes = append(hashes, hash)
		}
	}
	plumbing.HashesSort(hashes)
	return slices.Compact(hashes)
}

// searchHistory downloads all commits to find want or, if that is zero, the one that src abbreviates.
func (f *Fetcher) searchHistory(ctx context.Context, src location, want plumbing.Hash, objects *pack) (plumbing.Hash, error) {
	server, refs, err := f.connect(ctx, src)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer server.close()
	if err := download(ctx, server, refs, objects, tips(refs), 0); err != nil {
		if badContent(err) {
			err = problem.Invalidf("finding this commit requires the whole history, which exceeds the limit of 256 MiB or 200,000 objects; tag the commit and give its full hash")
		}
		return want, err
	}
	var found []plumbing.Hash
	for hash := range objects.Commits {
		if hash == want || want.IsZero() && strings.HasPrefix(hash.String(), strings.ToLower(src.ref)) {
			found = append(found, hash)
		}
	}
	switch len(found) {
	case 0:
		return want, noRef(src.ref)
	case 1:
		return found[0], nil
	}
	return want, problem.Invalidf("%d commits start with %s; give the full hash", len(found), src.ref)
}

var errNoPack = errors.New("the server did not send the commit")

// download reads the wanted commits into objects. Depth 0 is all of their history.
func download(ctx context.Context, server remote, refs *packp.AdvRefs, objects *pack, wants []plumbing.Hash, depth int) error {
	request := packp.NewUploadPackRequest()
	request.Wants = wants
	for _, c := range []capability.Capability{
		capability.OFSDelta, capability.Sideband64k, capability.NoProgress, capability.Shallow,
		// Azure DevOps requires these. They change nothing for a client that has no objects yet.
		capability.MultiACK, capability.MultiACKDetailed,
	} {
		if refs.Capabilities.Supports(c) {
			_ = request.Capabilities.Set(c) // fails only for one that takes an argument
		}
	}
	if request.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(depth)
	}
	var message bytes.Buffer
	if err := errors.Join(request.UploadRequest.Encode(&message), pktline.NewEncoder(&message).EncodeString("done\n")); err != nil {
		return err
	}
	body, err := server.request(ctx, message.Bytes())
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()

	// What comes before the pack is kept in memory, so it has a smaller limit.
	in := &limitedReader{Reader: body, left: maxListing, tooBig: errListingTooBig}
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(readCloser{in, body.Close}); err != nil {
		return fmt.Errorf("%w: %w", errNoPack, in.cause(err))
	}
	in.left, in.tooBig = maxBytes, errTooBig
	if request.Capabilities.Supports(capability.Sideband64k) {
		err = objects.read(ctx, sideband.NewDemuxer(sideband.Sideband64k, response))
	} else {
		err = objects.read(ctx, response)
	}
	if err != nil {
		return in.cause(fmt.Errorf("the download is damaged: %w", err))
	}
	return nil
}
