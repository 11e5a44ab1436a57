package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

// A pack is the objects of one download. go-git's own stores hold each object in
// memory and trust its stated size, so this one inflates them into a file as they
// arrive, and refuses one that would pass the limit before reading it.
type pack struct {
	*memory.Storage // of *packObject
	spool           *os.File
	size            int64 // of the spool
	reread          int64 // bytes of it read back as the bases of deltas
	byOffset        map[int64]*packObject
}

func newPack(dir string) (*pack, error) {
	spool, err := os.CreateTemp(dir, "")
	if err != nil {
		return nil, err
	}
	return &pack{Storage: memory.NewStorage(), spool: spool, byOffset: map[int64]*packObject{}}, os.Remove(spool.Name())
}

func (p *pack) close() { _ = p.spool.Close() }

// read needs no checksum: every object is found by the hash of its content.
func (p *pack) read(ctx context.Context, in io.Reader) error {
	scanner := packfile.NewScanner(in)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if count > maxObjects {
		return errTooManyFiles
	}
	for range count {
		header, err := scanner.NextObjectHeader()
		if err == nil {
			err = ctx.Err()
		}
		if err == nil {
			err = p.readObject(scanner, header)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pack) readObject(scanner *packfile.Scanner, h *packfile.ObjectHeader) error {
	inflate := func(w io.Writer) error {
		_, _, err := scanner.NextObject(w)
		return err
	}
	if !h.Type.IsDelta() {
		return p.add(h.Offset, h.Type, h.Length, inflate)
	}

	// Servers send a base before its deltas.
	base := p.byOffset[h.OffsetReference]
	if h.Type == plumbing.REFDeltaObject {
		base, _ = p.Objects[h.Reference].(*packObject)
	}
	if base == nil {
		return errors.New("a delta has no base")
	}
	// git makes no delta against a base over 32 times the result's size.
	if p.reread += base.size; h.Length > maxBytes-p.size || p.reread > 32*maxBytes {
		return errTooBig
	}
	var delta bytes.Buffer
	if err := inflate(&delta); err != nil {
		return err
	}
	// A delta starts with the sizes of its base and its result.
	sizes := bytes.NewReader(delta.Bytes())
	_, _ = binary.ReadUvarint(sizes)
	size, err := binary.ReadUvarint(sizes)
	if err != nil {
		return packfile.ErrInvalidDelta
	}
	return p.add(h.Offset, base.kind, int64(size), func(w io.Writer) error {
		from := make([]byte, base.size)
		if _, err := p.spool.ReadAt(from, base.start); err != nil {
			return err
		}
		result, err := packfile.PatchDelta(from, delta.Bytes())
		if err == nil {
			_, err = w.Write(result)
		}
		return err
	})
}

func (p *pack) add(offset int64, kind plumbing.ObjectType, size int64, write func(io.Writer) error) error {
	if size < 0 || size > maxBytes-p.size {
		return errTooBig
	}
	if kind != plumbing.BlobObject && size > maxListing {
		return errListingTooBig
	}
	hasher := plumbing.NewHasher(kind, size)
	out := io.NewOffsetWriter(p.spool, p.size)
	if err := write(io.MultiWriter(out, hasher)); err != nil {
		return err
	}
	if written, _ := out.Seek(0, io.SeekCurrent); written != size {
		return fmt.Errorf("an object has %d bytes, but its header says %d", written, size)
	}
	object := &packObject{spool: p.spool, start: p.size, size: size, kind: kind, hash: hasher.Sum()}
	p.size += size
	p.byOffset[offset] = object
	_, err := p.SetEncodedObject(object)
	return err
}

// A packObject is a read-only plumbing.EncodedObject in the spool.
type packObject struct {
	spool       io.ReaderAt
	start, size int64
	kind        plumbing.ObjectType
	hash        plumbing.Hash
}

func (o *packObject) Hash() plumbing.Hash           { return o.hash }
func (o *packObject) Type() plumbing.ObjectType     { return o.kind }
func (o *packObject) Size() int64                   { return o.size }
func (*packObject) SetType(plumbing.ObjectType)     {}
func (*packObject) SetSize(int64)                   {}
func (*packObject) Writer() (io.WriteCloser, error) { return nil, errors.ErrUnsupported }

func (o *packObject) Reader() (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(o.spool, o.start, o.size)), nil
}
