package images

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/vincent-petithory/dataurl"
)

// config is the small part of Ignition's schema that boot media use. Ignition's own
// types would marshal every empty object.
type config struct {
	Ignition struct {
		Version string `json:"version"`
	} `json:"ignition"`
	Passwd struct {
		Users []user `json:"users"`
	} `json:"passwd,omitzero"`
	Storage struct {
		Directories []node `json:"directories,omitempty"`
		Files       []node `json:"files"`
		Links       []node `json:"links,omitempty"`
	} `json:"storage"`
	Systemd struct {
		Units []unit `json:"units"`
	} `json:"systemd"`

	streams []func() (io.ReadCloser, error) // in the order of their files
}

type user struct {
	Name    string   `json:"name"`
	SSHKeys []string `json:"sshAuthorizedKeys"`
}

type unit struct {
	Name     string `json:"name"`
	Enabled  bool   `json:"enabled,omitempty"`
	Contents string `json:"contents"`
}

type node struct {
	Path     string      `json:"path"`
	Mode     fs.FileMode `json:"mode,omitempty"`
	Target   string      `json:"target,omitempty"`
	Contents struct {
		Source string `json:"source"`
	} `json:"contents,omitzero"`
}

// addFile adds a setting, which stays readable in the config.
func (c *config) addFile(name string, mode fs.FileMode, data []byte) {
	file := node{Path: name, Mode: mode}
	file.Contents.Source = "data:," + dataurl.Escape(data)
	c.Storage.Files = append(c.Storage.Files, file)
}

const base64URL = "data:;base64,"

// addStream adds a file that may be large. It is read only while the config is written.
func (c *config) addStream(name string, mode fs.FileMode, open func() (io.ReadCloser, error)) {
	file := node{Path: name, Mode: mode}
	file.Contents.Source = base64URL
	c.Storage.Files = append(c.Storage.Files, file)
	c.streams = append(c.streams, open)
}

// write writes the config as JSON, and completes the URL of each stream on the way.
func (c *config) write(w io.Writer) error {
	outline, err := json.Marshal(c)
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
			c.Storage.Directories = append(c.Storage.Directories, node{Path: to, Mode: 0o700})
			return nil
		case entry.Type() == fs.ModeSymlink:
			target, err := fs.ReadLink(tree, name)
			c.Storage.Links = append(c.Storage.Links, node{Path: to, Target: target})
			return err
		}
		c.addStream(to, 0o600|info.Mode()&0o100, func() (io.ReadCloser, error) { return tree.Open(name) })
		return nil
	})
}
