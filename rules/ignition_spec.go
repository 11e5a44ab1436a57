package rules

import "strings"

// ignitionSpec is the version of Ignition's config format.
type ignitionSpec string

func (ignitionSpec) values() []string {
	return []string{"3.2.0", "3.3.0", "3.4.0", "3.5.0", "3.6.0"}
}

// parse also accepts the forms in Ignition's documentation, such as v3.4.0 and 3.4.
func (ignitionSpec) parse(s string) (ignitionSpec, error) {
	if s = strings.TrimPrefix(strings.ToLower(s), "v"); strings.Count(s, ".") == 1 {
		s += ".0"
	}
	return parseEnum[ignitionSpec](s)
}
