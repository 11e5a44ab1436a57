package images

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/v3_2/types"
	"github.com/vincent-petithory/dataurl"
)

// A config is the Live Ignition config while it is being built.
type config struct {
	types.Config
	streams []func() (io.ReadCloser, error) // in the order of their files
}

func (c *config) addSource(name string, mode fs.FileMode, source string) {
	contents := types.FileEmbedded1{Mode: new(int(mode)), Contents: types.Resource{Source: &source}}
	c.Storage.Files = append(c.Storage.Files, types.File{Node: types.Node{Path: name}, FileEmbedded1: contents})
}

// addFile adds a setting, which stays readable in the config.
func (c *config) addFile(name string, mode fs.FileMode, data []byte) {
	c.addSource(name, mode, "data:,"+dataurl.Escape(data))
}

const base64URL = "data:;base64,"

// addStream adds a file that may be large. It is read only while the config is written.
func (c *config) addStream(name string, mode fs.FileMode, open func() (io.ReadCloser, error)) {
	c.addSource(name, mode, base64URL)
	c.streams = append(c.streams, open)
}

// write writes the config as JSON, and completes the URL of each stream on the way.
func (c *config) write(w io.Writer) error {
	// Unlike the standard encoder, this one leaves out empty structs.
	outline, err := json.Marshal(c.Config)
	if err != nil {
		return err
	}
	// No value can contain this, since JSON escapes the quotes in a string.
	parts := bytes.SplitAfter(append(outline, '\n'), []byte(`"source":"`+base64URL))
	for i, part := range parts {
		if _, err := w.Write(part); err != nil || i == len(c.streams) {
			return err
		}
		contents, err := c.streams[i]()
		if err != nil {
			return err
		}
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		_, err = io.Copy(encoder, contents)
		if err := errors.Join(err, encoder.Close(), contents.Close()); err != nil {
			return err
		}
	}
	return nil
}

// addTree keeps links and the executable bit, because Butane's trees copy both.
func (c *config) addTree(folder string, tree fs.FS) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		to := path.Join(folder, name)
		switch {
		case entry.IsDir():
			c.Storage.Directories = append(c.Storage.Directories, types.Directory{Node: types.Node{Path: to}, DirectoryEmbedded1: types.DirectoryEmbedded1{Mode: new(0o700)}})
			return nil
		case entry.Type() == fs.ModeSymlink:
			target, err := fs.ReadLink(tree, name)
			c.Storage.Links = append(c.Storage.Links, types.Link{Node: types.Node{Path: to}, LinkEmbedded1: types.LinkEmbedded1{Target: target}})
			return err
		}
		c.addStream(to, 0o600|info.Mode()&0o100, func() (io.ReadCloser, error) { return tree.Open(name) })
		return nil
	})
}
