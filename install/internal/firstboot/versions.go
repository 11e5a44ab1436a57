package firstboot

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/coreos/go-semver/semver"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/text/problem"
)

// firstIgnition gives the first release of Ignition that reads each spec.
var firstIgnition = map[string]semver.Version{
	"3.0.0": {Major: 2}, "3.1.0": {Major: 2, Minor: 3}, "3.2.0": {Major: 2, Minor: 7}, "3.3.0": {Major: 2, Minor: 11},
	"3.4.0": {Major: 2, Minor: 15}, "3.5.0": {Major: 2, Minor: 20}, "3.6.0": {Major: 2, Minor: 26},
}

func (s *simulation) parseConfig() (config types.Config) {
	_ = json.Unmarshal(s.config.Ignition, &config) // render has encoded it from this type
	return config
}

// checkSpec refuses a config that the image's Ignition cannot read.
func (s *simulation) checkSpec() {
	newest, ignition := s.decision.Settings.IgnitionSpec, s.Image.Ignition
	if newest == "" && ignition == nil {
		return
	}
	const remedy = "use a newer image, or declare an older version in every template and base config"
	switch spec := s.parseConfig().Ignition.Version; {
	case newest != "" && spec > newest:
		s.refuse(problem.Pos{}, "the config has Ignition spec %s, and install.ignition_spec says that the image reads at most %s; %s", spec, newest, remedy)
	case ignition != nil && ignition.LessThan(firstIgnition[spec]):
		s.refuse(problem.Pos{}, "the config has Ignition spec %s, which needs Ignition %s, and the image has %s; %s", spec, firstIgnition[spec], ignition, remedy)
	}
}

// multipathIsOn reports whether the installed system creates multipath maps.
func (s *simulation) multipathIsOn() bool {
	if blockdev.IsMultipath(s.target().Disk) {
		return true // piezo adds the argument
	}
	kargs := slices.Clone(s.config.Kargs)
	for _, karg := range s.parseConfig().KernelArguments.ShouldExist {
		kargs = append(kargs, string(karg))
	}
	return slices.ContainsFunc(kargs, func(karg string) bool { return strings.HasPrefix(karg, "rd.multipath") && karg != "rd.multipath=0" })
}

// checkMultipathPartitioning finds the releases of Ignition that take a map with partitions for a disk in use.
func (s *simulation) checkMultipathPartitioning(ref reference, d *Disk) {
	if !blockdev.IsMultipath(d.Disk) || !d.Target && len(d.Partitions) == 0 || !s.multipathIsOn() {
		return
	}
	const fault = "Ignition 2.20 to 2.23 refuses to partition a multipath disk such as %s"
	switch version := s.Image.Ignition; {
	case version != nil && version.Major == 2 && version.Minor >= 20 && version.Minor <= 23:
		s.refuse(ref.pos(), fault+", and the image has %s; use a newer image", d.Name, version)
	case version == nil && cmp.Or(s.decision.Settings.IgnitionSpec, "3.5.0") == "3.5.0":
		s.warn(ref.pos(), fault+"; make sure that the image has another release", d.Name)
	}
}

// checkMultipathLUKS finds the releases that cannot set up the second boot from LUKS on a multipath disk.
func (s *simulation) checkMultipathLUKS(pos problem.Pos, volume *device) {
	if !slices.ContainsFunc(volume.stack(), func(dev *device) bool { return dev.disk != nil && blockdev.IsMultipath(dev.disk.Disk) }) {
		return
	}
	const fault = "an encrypted root on a multipath disk needs an image with coreos-installer 0.22 or later"
	switch version := s.Image.Installer; {
	case version != nil && version.LessThan(semver.Version{Minor: 22}):
		s.refuse(pos, fault+", and this one has %s; use a newer image", version)
	case version == nil && max(s.decision.Settings.IgnitionSpec, s.parseConfig().Ignition.Version) < "3.5.0": // Ignition 2.20 came later
		s.warn(pos, fault+"; if yours reads spec 3.5.0 it is new enough, so set install.ignition_spec")
	}
}
