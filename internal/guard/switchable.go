//go:build guards

package guard

import "os"

var off = Guard(os.Getenv(SwitchOff))

// On reports whether a guard is active: all are, except the one that [SwitchOff] names.
func On(g Guard) bool { return g != off }
