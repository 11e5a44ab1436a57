//go:build !guards

package guard

// On reports whether a guard is active. In a normal build, every guard is.
func On(Guard) bool { return true }
