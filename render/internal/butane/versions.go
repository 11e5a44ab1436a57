package butane

import (
	"reflect"

	fcos1_0 "github.com/coreos/butane/config/fcos/v1_0"
	fcos1_1 "github.com/coreos/butane/config/fcos/v1_1"
	fcos1_2 "github.com/coreos/butane/config/fcos/v1_2"
	fcos1_3 "github.com/coreos/butane/config/fcos/v1_3"
	fcos1_4 "github.com/coreos/butane/config/fcos/v1_4"
	fcos1_5 "github.com/coreos/butane/config/fcos/v1_5"
	fcos1_6 "github.com/coreos/butane/config/fcos/v1_6"
	openshift4_10 "github.com/coreos/butane/config/openshift/v4_10"
	openshift4_11 "github.com/coreos/butane/config/openshift/v4_11"
	openshift4_12 "github.com/coreos/butane/config/openshift/v4_12"
	openshift4_13 "github.com/coreos/butane/config/openshift/v4_13"
	openshift4_14 "github.com/coreos/butane/config/openshift/v4_14"
	openshift4_15 "github.com/coreos/butane/config/openshift/v4_15"
	openshift4_16 "github.com/coreos/butane/config/openshift/v4_16"
	openshift4_17 "github.com/coreos/butane/config/openshift/v4_17"
	openshift4_18 "github.com/coreos/butane/config/openshift/v4_18"
	openshift4_19 "github.com/coreos/butane/config/openshift/v4_19"
	openshift4_20 "github.com/coreos/butane/config/openshift/v4_20"
	openshift4_8 "github.com/coreos/butane/config/openshift/v4_8"
	openshift4_9 "github.com/coreos/butane/config/openshift/v4_9"

	"example.com/piezo/internal/text/ignspec"
)

// A version is one version of a Butane variant: its schema, and the method that translates it.
type version struct {
	schema reflect.Type
	method string
}

// versions has the stable versions of the variants that CoreOS boots.
var versions = map[string]map[string]version{
	"fcos": {
		"1.0.0": {reflect.TypeFor[fcos1_0.Config](), "ToIgn3_0Unvalidated"},
		"1.1.0": {reflect.TypeFor[fcos1_1.Config](), "ToIgn3_1Unvalidated"},
		"1.2.0": {reflect.TypeFor[fcos1_2.Config](), "ToIgn3_2Unvalidated"},
		"1.3.0": {reflect.TypeFor[fcos1_3.Config](), "ToIgn3_2Unvalidated"},
		"1.4.0": {reflect.TypeFor[fcos1_4.Config](), "ToIgn3_3Unvalidated"},
		"1.5.0": {reflect.TypeFor[fcos1_5.Config](), "ToIgn3_4Unvalidated"},
		"1.6.0": {reflect.TypeFor[fcos1_6.Config](), "ToIgn3_5Unvalidated"},
	},
	"openshift": {
		"4.8.0":  {reflect.TypeFor[openshift4_8.Config](), "ToMachineConfig4_8Unvalidated"},
		"4.9.0":  {reflect.TypeFor[openshift4_9.Config](), "ToMachineConfig4_9Unvalidated"},
		"4.10.0": {reflect.TypeFor[openshift4_10.Config](), "ToMachineConfig4_10Unvalidated"},
		"4.11.0": {reflect.TypeFor[openshift4_11.Config](), "ToMachineConfig4_11Unvalidated"},
		"4.12.0": {reflect.TypeFor[openshift4_12.Config](), "ToMachineConfig4_12Unvalidated"},
		"4.13.0": {reflect.TypeFor[openshift4_13.Config](), "ToMachineConfig4_13Unvalidated"},
		"4.14.0": {reflect.TypeFor[openshift4_14.Config](), "ToMachineConfig4_14Unvalidated"},
		"4.15.0": {reflect.TypeFor[openshift4_15.Config](), "ToMachineConfig4_15Unvalidated"},
		"4.16.0": {reflect.TypeFor[openshift4_16.Config](), "ToMachineConfig4_16Unvalidated"},
		"4.17.0": {reflect.TypeFor[openshift4_17.Config](), "ToMachineConfig4_17Unvalidated"},
		"4.18.0": {reflect.TypeFor[openshift4_18.Config](), "ToMachineConfig4_18Unvalidated"},
		"4.19.0": {reflect.TypeFor[openshift4_19.Config](), "ToMachineConfig4_19Unvalidated"},
		"4.20.0": {reflect.TypeFor[openshift4_20.Config](), "ToMachineConfig4_20Unvalidated"},
	},
}

// A newerVersion is a stable version that the Butane library does not have yet.
// It is read as an older version in which every key has the same meaning.
type newerVersion struct {
	readAs string
	spec   string // the Ignition spec that it gives, if that differs
}

var newerVersions = map[string]map[string]newerVersion{
	"fcos":      {"1.7.0": {"1.6.0", ignspec.Newest}},
	"openshift": {"4.21.0": {readAs: "4.20.0"}, "4.22.0": {readAs: "4.20.0"}, "5.0.0": {readAs: "4.20.0"}},
}

// newerTreeKeys are the keys that newer versions add to storage.trees.
var newerTreeKeys = []string{"file_mode", "dir_mode", "user", "group"}

var versionRanges = map[string]string{"fcos": "1.0.0 to 1.7.0", "openshift": "4.8.0 to 4.22.0, or 5.0.0"}
