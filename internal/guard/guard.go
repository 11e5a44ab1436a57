// Package guard names the checks that keep piezo from writing to the wrong
// disk, so that a test can switch off each one and show that it is needed.
//
// Mark a check with [On]:
//
//	if guard.On(guard.LiveMedium) && disk.Live {
//
// In a normal build, On is always true and the compiler removes it. Only a build
// with the tag "guards" reads the environment variable [SwitchOff].
package guard

// A Guard is the name of one safety check.
type Guard string

// SwitchOff is the environment variable that names the guard to switch off.
const SwitchOff = "PIEZO_GUARD_OFF"

// The guards in package rules.
const (
	LiveMedium         Guard = "live medium"
	ReadOnly           Guard = "read-only disk"
	USBAndSAN          Guard = "USB and SAN disks"
	Protect            Guard = "protect"
	ExcludedInConfig   Guard = "excluded disks in a config"
	USBAndSANInConfig  Guard = "USB and SAN disks in a config"
	EraseNever         Guard = "erase: never"
	EraseCoreOS        Guard = "erase: coreos"
	EraseOwn           Guard = "erase: own"
	OSDiskErase        Guard = "erase of the os disk"
	OtherFleetsStamp   Guard = "another fleet's stamp"
	OtherMachinesStamp Guard = "another machine's stamp"
	TakeOver           Guard = "take_over"
	Generation         Guard = "generation"
)

// The guards in package install.
const (
	ConfigErase          Guard = "erase of a disk that the config writes to"
	WipeTable            Guard = "wipe_table"
	WipeFilesystem       Guard = "wipe_filesystem and wipe_volume"
	ChangedPartition     Guard = "a changed partition"
	InsideReusedLUKS     Guard = "a write inside a reused LUKS volume"
	NestedLUKS           Guard = "LUKS inside another LUKS volume"
	DeviceInOptions      Guard = "a device in the options of mkfs"
	FormatSavedPartition Guard = "formatting a saved partition"
	WipeSavedPartition   Guard = "wiping the table of a saved partition"
	KernelNamesSwap      Guard = "kernel names swap"
	SecondBootLabel      Guard = "a second boot label"
	ClearSecondBootLabel Guard = "clearing a second boot label"
	Mounted              Guard = "mounted"
	HoldersOfKeptDisks   Guard = "holders of kept disks"
	WipedVolumesInUse    Guard = "volumes in use that the config wipes"
)

// The guards of a retirement.
const (
	RetireNamesMachines    Guard = "a retire rule names its machines"
	RetireOwnCell          Guard = "retiring by the machine's own cell"
	RetireAllNeedsID       Guard = "disks: all needs a serial or UUID"
	RetireStampedOnly      Guard = "disks: stamped"
	RetireProtectOfAnyRule Guard = "protect of a rule that does not match"
	RetireForeignInstall   Guard = "retiring beside another install"
	RetireUSBAndSAN        Guard = "retiring USB and SAN disks"
	RetireInUse            Guard = "retiring a disk in use"
	RetireBrokenInputs     Guard = "retiring with a broken template"
)

// All lists every guard.
var All = []Guard{
	LiveMedium, ReadOnly, USBAndSAN, Protect, ExcludedInConfig, USBAndSANInConfig, EraseNever, EraseCoreOS, EraseOwn,
	OSDiskErase, OtherFleetsStamp, OtherMachinesStamp, TakeOver, Generation,
	ConfigErase, WipeTable, WipeFilesystem, ChangedPartition, InsideReusedLUKS, NestedLUKS, DeviceInOptions,
	FormatSavedPartition, WipeSavedPartition, KernelNamesSwap, SecondBootLabel, ClearSecondBootLabel, Mounted,
	HoldersOfKeptDisks, WipedVolumesInUse,
	RetireNamesMachines, RetireOwnCell, RetireAllNeedsID, RetireStampedOnly, RetireProtectOfAnyRule, RetireForeignInstall,
	RetireUSBAndSAN, RetireInUse, RetireBrokenInputs,
}
