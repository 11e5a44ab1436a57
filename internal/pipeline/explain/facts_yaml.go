package explain

import (
	"encoding/json"
	"io"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/inspect"
)

// FactsYAML writes all facts, with the same names and order as the JSON form. Strings
// stay quoted, because other tools would read some serials and MACs as numbers.
func FactsYAML(w io.Writer, facts *inspect.Facts) error {
	data, err := json.Marshal(facts)
	if err != nil {
		return err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return err
	}
	useBlockStyle(&doc)
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(&doc); err != nil {
		return err
	}
	return encoder.Close()
}

func useBlockStyle(n *yaml.Node) {
	n.Style &^= yaml.FlowStyle
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			child.Style = 0 // a key needs no quotes
		}
		useBlockStyle(child)
	}
}
