package source

import (
	"fmt"
	"iter"
	"net/url"
	"os"
	"slices"
	"strings"

	"example.com/piezo/internal/text/yamldoc"
)

// credentials are URLs with a user, as git's credential store keeps them.
type credentials []*url.URL

func readCredentials(file string) (credentials, error) {
	if file == "" {
		return nil, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--git-credentials: %w", err)
	}
	return parseCredentials(file, data)
}

func parseCredentials(file string, data []byte) (credentials, error) {
	var all credentials
	for number, line := range settingLines(data) {
		// git writes a port's colon as %3a, which url.Parse refuses.
		at := strings.LastIndex(line, "@") + 1
		u, err := url.Parse(line[:at] + strings.NewReplacer("%3a", ":", "%3A", ":", "%5b", "[", "%5d", "]").Replace(line[at:]))
		if err != nil || u.User == nil || u.Host == "" {
			return nil, fmt.Errorf("%s:%d: this line is not a credential: write https://USER:TOKEN@HOST, and percent-encode any of / ? # @ %% in the token", file, number)
		}
		all = append(all, u)
	}
	return all, nil
}

// lookUp returns the credential for exactly this scheme, host and port. If
// several match, the one with the longest matching path wins.
func (c credentials) lookUp(u *url.URL) *url.Userinfo {
	var user *url.Userinfo
	longest := -1
	for _, entry := range c {
		prefix := strings.TrimSuffix(strings.TrimSuffix(entry.Path, "/"), ".git")
		rest, ok := strings.CutPrefix(u.Path, prefix)
		ok = ok && strings.HasPrefix(strings.TrimPrefix(rest, ".git")+"/", "/")
		if ok && entry.Scheme == u.Scheme && hostPort(entry) == hostPort(u) && len(prefix) > longest {
			user, longest = entry.User, len(prefix)
		}
	}
	return user
}

// forLocation applies the credentials in a source's URL, for its server only.
func (c credentials) forLocation(src location) credentials {
	if src.user == nil {
		return c
	}
	own := &url.URL{Scheme: src.url.Scheme, Host: src.url.Host, User: src.user}
	if _, ok := src.user.Password(); ok {
		return credentials{own}
	}
	// A user name without a password selects a stored credential, or is itself a token.
	named := slices.DeleteFunc(slices.Clone(c), func(entry *url.URL) bool { return entry.User.Username() != src.user.Username() })
	return append(named, own)
}

// settingLines yields the numbered lines that are neither blank nor comments.
func settingLines(data []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(strings.ReplaceAll(string(yamldoc.Text(data)), "\r", "\n"), "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(i+1, line) {
				return
			}
		}
	}
}
