package source

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/internal/text/yamldoc"
)

// A pathSet holds every word in a fleet's files that could be a path. It only
// decides which ignored files deserve a warning, so that an ISO or an editor's
// backup gets none. A word too many costs one warning too many.
type pathSet struct {
	whole   map[string]bool
	parents map[string]bool // the folders above those
}

// A word ends at a template action, which may complete it in any way.
var pathWord = regexp.MustCompile(`[^\s"',;\[\]{}()]+(\{\{)?`)

func namedPaths(fleet fs.FS, files []string) pathSet {
	set := pathSet{map[string]bool{}, map[string]bool{}}
	for _, name := range files {
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "facts/") || path.Ext(name) == ".md" {
			continue
		}
		if info, err := fs.Stat(fleet, name); err != nil || info.Size() > yamldoc.MaxSize {
			continue
		}
		data, _ := fs.ReadFile(fleet, name) // a file that cannot be read names nothing
		for _, word := range pathWord.FindAllString(string(yamldoc.Text(data)), -1) {
			if strings.HasSuffix(word, "{{") {
				word = path.Dir(word)
			}
			if path.IsAbs(word) || word == "." {
				continue
			}
			// A path may be relative to the fleet or to the file that has it.
			for _, named := range []string{path.Clean(word), path.Join(path.Dir(name), word)} {
				set.whole[named] = true
				for dir := path.Dir(named); dir != "." && !set.parents[dir]; dir = path.Dir(dir) {
					set.parents[dir] = true
				}
			}
		}
	}
	return set
}

// mayRead reports whether loading or rendering the fleet may read a file, or a folder that ends in a slash.
func (s pathSet) mayRead(name string) bool {
	name, isDir := strings.CutSuffix(name, "/")
	lower := strings.ToLower(name)
	if slices.Contains([]string{"fleet.yaml", "fleet.yml", "machines.csv", "rules"}, lower) || isDir && s.parents[name] {
		return true
	}
	if strings.HasPrefix(lower, "rules/") && !strings.Contains(name, "/.") && (isDir || path.Ext(lower) == ".yaml" || path.Ext(lower) == ".yml") {
		return true
	}
	// A named folder is read whole. A name may also be relative to a template's files_dir.
	parts := strings.Split(name, "/")
	for from := range parts {
		for to := from + 1; to <= len(parts); to++ {
			if s.whole[path.Join(parts[from:to]...)] {
				return true
			}
		}
	}
	return false
}
