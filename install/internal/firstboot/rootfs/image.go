package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

import _ "embed"

// An Image is what the OS contains before Ignition changes it.
type Image struct {
	nodes         map[string]node
	users, groups map[string]account
	// usr is the live system's /usr. If it is set, it answers for /usr and /etc instead of nodes.
	usr string
}

// A presence says which images have a file or an account.
type presence uint8

const (
	always presence = iota
	onFedora
	onSome
)

type nodeKind string

const (
	absent    nodeKind = ""
	file      nodeKind = "file"
	directory nodeKind = "directory"
	link      nodeKind = "link"
)

// A node is what is at a path.
type node struct {
	kind     nodeKind
	presence presence
	target   string      // of a link
	origin   string      // who put it there, as a message says it; empty for the image
	entry    *types.File // of a file in the config
}

//go:embed image.txt
var imageTable string

// StockImage returns what piezo knows about Fedora CoreOS and RHCOS without seeing them.
var StockImage = sync.OnceValue(func() *Image {
	image := &Image{nodes: map[string]node{}, users: map[string]account{}, groups: map[string]account{}}
	for line := range strings.Lines(imageTable) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		presence := map[string]presence{"always": always, "fedora": onFedora, "some": onSome}[words[0]]
		kind, inUsr := strings.CutPrefix(words[1], "usr-")
		for _, item := range words[2:] {
			name, detail, _ := strings.Cut(item, "=")
			switch kind {
			case "user":
				image.users[name] = account{parseID(detail), presence, inUsr}
			case "group":
				image.groups[name] = account{parseID(detail), presence, inUsr}
			default:
				image.nodes[name] = node{kind: nodeKind(kind), presence: presence, target: detail}
				for parent := path.Dir(name); image.nodes[parent].kind == absent; parent = path.Dir(parent) {
					image.nodes[parent] = node{kind: directory, presence: presence}
				}
			}
		}
	}
	return image
})

// LiveImage returns the image of the live system whose files are below root. OSTree
// keeps the image's original /etc in /usr/etc. The result is nil on any other system.
func LiveImage(root string) (*Image, error) {
	image := &Image{nodes: StockImage().nodes, usr: filepath.Join(root, "usr")}
	if _, err := os.Stat(filepath.Join(image.usr, "etc/passwd")); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var errUsers, errGroups error
	image.users, errUsers = readAccounts(root, "passwd")
	image.groups, errGroups = readAccounts(root, "group")
	return image, errors.Join(errUsers, errGroups)
}

// readAccounts reads the live system's passwd or group files.
func readAccounts(root, database string) (map[string]account, error) {
	all := map[string]account{}
	// The running system's /etc adds the accounts that systemd-sysusers creates at boot.
	for _, folder := range []string{"etc", "usr/lib", "usr/etc"} {
		data, err := os.ReadFile(filepath.Join(root, folder, database))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(data)) {
			switch fields := strings.Split(line, ":"); {
			case len(fields) < 3:
			case folder != "etc":
				all[fields[0]] = account{parseID(fields[2]), always, folder == "usr/lib"}
			case parseID(fields[2]) < firstRegularID: // the others came from the live system's own config
				all[fields[0]] = account{id: unknownID, presence: onSome}
			}
		}
	}
	return all, nil
}

// isComplete reports whether a path that lookup does not find is sure to be missing from the image.
func (i *Image) isComplete(name string) bool {
	return i.usr != "" && (isBelow(name, "/etc") || isBelow(name, "/usr"))
}

// lookup returns what is at a path whose parents are not links.
func (i *Image) lookup(name string) node {
	if !i.isComplete(name) {
		return i.nodes[name]
	}
	onHost := filepath.Join(i.usr, strings.TrimPrefix(name, "/usr"))
	switch info, err := os.Lstat(onHost); {
	case err != nil:
		return node{}
	case info.IsDir():
		return node{kind: directory}
	case info.Mode().IsRegular():
		return node{kind: file}
	}
	target, _ := os.Readlink(onHost)
	return node{kind: link, target: target}
}
