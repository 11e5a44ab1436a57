package diff

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"example.com/piezo/internal/pipeline/explain"
)

// hidden replaces a secret with a short hash, so that a change to it is still visible.
func hidden(value string) string {
	return fmt.Sprintf("(hidden, %.4x)", sha256.Sum256([]byte(value)))
}

var (
	urlUser  = regexp.MustCompile(`://[^\s/"]+@`)
	urlQuery = regexp.MustCompile(`(://[^\s?"]*\?)([^\s"]+)`)
)

// hideUsers hides the user and password of each URL in text.
func hideUsers(text string) string {
	return urlUser.ReplaceAllStringFunc(text, func(user string) string { return "://" + hidden(user) + "@" })
}

// hideInURLs also hides the query. It is for settings; in a script it would hide too much.
func hideInURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return hideUsers(urlQuery.ReplaceAllStringFunc(text, func(url string) string {
		parts := urlQuery.FindStringSubmatch(url)
		return parts[1] + hidden(parts[2])
	}))
}

// withoutCredentials hides a URL's password and query, but still shows when they change.
func withoutCredentials(source string) string {
	if public := explain.PublicURL(source); public != source {
		return public + " " + hidden(source)
	}
	return source
}
