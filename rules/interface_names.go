package rules

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/rules/internal/scalar"
)

type interfaceName string

func (interfaceName) parse(s string) (interfaceName, error) {
	if !linkName.MatchString(s) {
		return "", fmt.Errorf("%s is not a valid interface name; use at most 15 letters, digits, dots, dashes and underscores", scalar.Quote(s))
	}
	return interfaceName(s), nil
}

// readName reads the key under which an interface is written. It may contain actions.
func (s *interfaceSpec) readName(d *decoder, key string) {
	d.decode(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: s.node.Line, Column: s.node.Column}, &s.name)
}

// interfacesOf returns a layer's interfaces by the names that they have on this machine.
func (r *resolver) interfacesOf(l *layer) map[string]*interfaceSpec {
	if len(l.Network) == 0 {
		return nil
	}
	named := make(map[string]*interfaceSpec, len(l.Network))
	for _, key := range sortedKeys(l.Network) {
		spec := l.Network[key]
		name, ok := interfaceName(key), true
		if spec.name.template != nil {
			name, ok = spec.name.get(r)
		}
		if other := named[string(name)]; other != nil {
			r.invalid(spec.pos, "this interface and the one at %s are both named %s on this machine; give them different names", other.pos, name)
		} else if ok {
			named[string(name)] = spec
		}
	}
	return named
}
