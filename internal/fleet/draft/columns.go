package draft

import (
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/yamldoc"
)

// fleetColumns is the part of fleet.yaml that says how machines.csv is read.
type fleetColumns struct {
	Columns map[string]string `yaml:"columns"`
}

// readColumns returns the headings that an existing fleet gives its columns, by column name.
func readColumns(dir string) map[string]string {
	// A new fleet has no fleet.yaml, and "piezo check" reports an invalid one.
	data, _ := yamldoc.ReadFile(filepath.Join(dir, FindFleet(dir)))
	var fleet fleetColumns
	_ = yaml.Unmarshal(yamldoc.Text(data), &fleet)
	return fleet.Columns
}
