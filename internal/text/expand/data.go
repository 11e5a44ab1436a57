// Package expand runs Go templates so that every value stays text: a value can fill
// a YAML scalar, but can never change the document's structure.
//
// Start with [Parse]. [Template.Text] gives the value of a setting. [Template.Run]
// gives text with a token for each value, to be parsed as YAML and then filled in.
package expand

// Data is what a template sees. Its leaves are string, [Cell], [Reported], bool,
// int64 and uint64; its branches are Data and []any.
type Data map[string]any

// A Cell is a machines.csv value that contains a line break. It may fill a whole
// scalar, but not part of one.
type Cell string

// Reported is a var made from text that the hardware reports. It is escaped like that text.
type Reported string

// A Lazy is a value in [Data] that is computed when a template reads it. A nil result counts as a missing key.
type Lazy func() any

func force(item any) any {
	if lazy, ok := item.(Lazy); ok {
		return lazy()
	}
	return item
}
