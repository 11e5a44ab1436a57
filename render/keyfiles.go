package render

import "example.com/piezo/rules"

// Keyfiles returns the NetworkManager profiles of a config without rendering the rest.
// It needs only a decision whose NetworkComplete is set.
func Keyfiles(d *rules.Decision) []File { return keyfiles(d) }
