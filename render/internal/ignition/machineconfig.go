package ignition

import (
	"encoding/json"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A MachineConfigSpec is the spec of an OpenShift MachineConfig.
type MachineConfigSpec struct {
	Config          json.RawMessage `json:"config"`
	KernelArguments []string        `json:"kernelArguments"`
	FIPS            bool            `json:"fips"`
	KernelType      string          `json:"kernelType"`
	Extensions      []string        `json:"extensions"`
	OSImageURL      string          `json:"osImageURL"`
	ExtensionsImage string          `json:"baseOSExtensionsContainerImage"`
}

// Kargs returns the kernel arguments, and refuses the settings that only a whole pool can have.
// The function at finds a setting in the source.
func (s MachineConfigSpec) Kargs(at func(key string) *yaml.Node) (kargs []string, problems problem.List) {
	refuse := func(set bool, key, why string) {
		if set {
			problems.Add(problem.Invalid, yamldoc.Pos("", at(key)), "%s cannot be set for one machine: %s", key, why)
		}
	}
	const byPool = "the Machine Config Operator installs it from the pool's config; give these machines a pool of their own"
	refuse(s.FIPS, "fips", "it is fixed for the whole cluster when the cluster is installed; set it in install-config.yaml")
	refuse(s.KernelType != "" && s.KernelType != "default", "kernelType", byPool)
	refuse(len(s.Extensions) > 0, "extensions", byPool)
	refuse(s.OSImageURL != "", "osImageURL", byPool)
	refuse(s.ExtensionsImage != "", "baseOSExtensionsContainerImage", byPool)
	for _, entry := range s.KernelArguments {
		if strings.ContainsFunc(entry, InvalidInKarg) {
			problems.Add(problem.Invalid, yamldoc.Pos("", at("kernelArguments")),
				"the kernel argument %q contains a quote or a control character, which the installer cannot write; remove it", entry)
		}
		// The Machine Config Operator also splits an entry at its spaces.
		kargs = append(kargs, strings.Fields(entry)...)
	}
	return kargs, problems
}

// InvalidInKarg reports whether coreos-installer cannot write the character in a kernel argument.
func InvalidInKarg(r rune) bool { return r == '"' || r == '\'' || unicode.IsControl(r) }
