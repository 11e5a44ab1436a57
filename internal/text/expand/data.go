// Package expand runs Go template actions so that a value stays text: it can
// fill a YAML scalar but never change a document's structure.
package expand

// Data is what a template sees. Its leaves are string, [Cell], [Reported], bool,
// int64 and uint64; its branches are Data and []any. Templates leave no choice of types.
type Data map[string]any

// A Cell is a machines.csv value that holds a line break. It may fill a scalar,
// never part of one.
type Cell string

// Reported is a var that was made from what the hardware reports, and needs the same care.
type Reported string
