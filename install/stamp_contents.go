package install

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"example.com/piezo/inspect"
)

// ConfigDigest identifies the config that the machine would be installed with, or is
// empty if there is none. An install records it in the stamp. See [render.Config.Digest].
func (p *Plan) ConfigDigest() string {
	if p.Config == nil {
		return ""
	}
	return p.Config.Digest(p.Decision.Settings)
}

// newStamp returns the stamp for an install from the live system at root.
func (p *Plan) newStamp(root string, now time.Time) inspect.Stamp {
	stamp := p.Decision.Stamp()
	stamp.ConfigDigest, stamp.Commit, stamp.Installed = p.ConfigDigest(), p.Decision.Fleet.Commit, now.UTC().Format(time.RFC3339)
	if image := p.Decision.Settings.Image; image != nil {
		// The rest of a URL can hold a password or a token.
		if u, err := url.Parse(image.URL); err == nil {
			stamp.OS = path.Base(cmp.Or(image.File, u.Path))
		}
		return stamp
	}
	release, _ := os.ReadFile(filepath.Join(root, "usr/lib/os-release")) // the field is optional
	for line := range strings.Lines(string(release)) {
		if name, ok := strings.CutPrefix(line, "PRETTY_NAME="); ok {
			stamp.OS = strings.Trim(name, "\"'\n")
		}
	}
	return stamp
}
