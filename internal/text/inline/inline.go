// Package inline reads the contents that an Ignition config carries in a data URL. See [Decode].
package inline

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/vincent-petithory/dataurl"
)

// Decode returns the bytes of a data URL. It stops decompressing one byte after
// limit, so that the caller can tell that the contents are too large.
func Decode(source string, gzipped bool, limit int) ([]byte, error) {
	url, err := dataurl.DecodeString(source)
	if err != nil {
		return nil, err
	}
	if !gzipped {
		return url.Data, nil
	}
	plain, err := gzip.NewReader(bytes.NewReader(url.Data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(plain, int64(limit)+1))
}
