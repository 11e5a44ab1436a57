package rules

import "example.com/piezo/internal/problem"

// A Checkout is a fleet's folder and where it came from.
type Checkout struct {
	Dir     string
	Source  string // as the user named it, without credentials
	Commit  string // empty if unknown
	Fetched bool   // it came from a server or boot media, so it may not name folders outside itself
}

// A Fleet is a loaded repository. It is safe for concurrent use.
type Fleet struct {
	Checkout
	Name     string
	Problems problem.List
}
