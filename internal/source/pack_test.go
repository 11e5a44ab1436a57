package source

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func packHeader(objects uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), objects)
}

// appendObject adds an object that claims a size. A delta's base is a blob with that content.
func appendObject(pack []byte, kind plumbing.ObjectType, size uint64, base string, content []byte) []byte {
	pack = binary.AppendUvarint(append(pack, 0x80|byte(kind)<<4|byte(size&15)), size>>4)
	if kind == plumbing.REFDeltaObject {
		hash := plumbing.ComputeHash(plumbing.BlobObject, []byte(base))
		pack = append(pack, hash[:]...)
	}
	out := bytes.NewBuffer(pack)
	w := zlib.NewWriter(out)
	must(w.Write(content))
	_ = w.Close()
	return out.Bytes()
}

// deltaPack has 64 KiB, and a delta that repeats them.
func deltaPack(times int) []byte {
	base := strings.Repeat("x", 1<<16)
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, 1<<16), uint64(times)<<16)
	delta = append(delta, bytes.Repeat([]byte{0x80}, times)...)
	pack := appendObject(packHeader(2), plumbing.BlobObject, 1<<16, "", []byte(base))
	return appendObject(pack, plumbing.REFDeltaObject, uint64(len(delta)), base, delta)
}

// Allocated returns how many bytes work allocates.
func Allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestPacksAreRefusedBeforeTheyExpand(t *testing.T) {
	for name, c := range map[string]struct {
		pack []byte
		want error
	}{
		"a small delta":       {deltaPack(2), nil},
		"a delta of 64 GiB":   {deltaPack(1 << 20), errTooBig},
		"a blob of 1 TiB":     {appendObject(packHeader(1), plumbing.BlobObject, 1<<40, "", nil), errTooBig},
		"a tree of 100 MiB":   {appendObject(packHeader(1), plumbing.TreeObject, 100<<20, "", nil), errListingTooBig},
		"billions of objects": {packHeader(4e9), errTooManyFiles},
	} {
		objects := must(newPack(t.TempDir()))
		used := Allocated(func() {
			if err := objects.read(t.Context(), bytes.NewReader(c.pack)); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		})
		if objects.close(); used > 16<<20 {
			t.Errorf("%s took %d MiB", name, used>>20)
		}
	}
}

func FuzzPack(f *testing.F) {
	f.Add(deltaPack(2))
	f.Add(appendObject(packHeader(1), plumbing.BlobObject, 1, "", []byte("longer than it claims")))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		objects := must(newPack(dir))
		defer objects.close()
		_ = objects.read(t.Context(), bytes.NewReader(data))
		for hash, object := range objects.Objects {
			if content := must(io.ReadAll(must(object.Reader()))); plumbing.ComputeHash(object.Type(), content) != hash {
				t.Errorf("%s holds something else", hash)
			}
		}
	})
}
