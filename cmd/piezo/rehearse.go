package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/internal/text/problem"
)

// A rehearsal is the command line of piezo rehearse.
type rehearsal struct {
	iso, pxe, dir, memory string
	bootDisk              string
	netdevs, qemuArgs     []string
	cpus                  uint8
	mediumFirst           bool
}

func (a *app) rehearseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rehearse FACTS [-- QEMU-ARGUMENT...]",
		Short: "Boot the live media in a QEMU twin of a recorded machine",
		Long: `Boot the live media in QEMU, on a machine with the recorded one's SMBIOS
strings, firmware, memory, MACs and disks. The disks are blank, sparse files.
What the twin cannot copy is listed first; then the terminal is its serial
console, until it powers off or you press Ctrl-C.

The twin reaches what this host reaches, and its loopback at ` + vm.Host + `.`,
		Example: `  piezo rehearse facts/node1.json --iso piezo.iso
  piezo rehearse facts/node1.json --pxe pxe/ --dir node1-twin
  piezo rehearse facts/node1.json --iso piezo.iso -- -vga std -display gtk`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			if len(args) != 1 {
				return usage("rehearse takes one facts file; record one with piezo inspect -o json")
			}
			return nil
		},
	}
	var r rehearsal
	flags := cmd.Flags()
	flags.StringVar(&r.iso, "iso", "", "boot this `file`, made by piezo live iso")
	flags.StringVar(&r.pxe, "pxe", "", "boot by iPXE from this `folder`: what piezo live pxe wrote, and CoreOS's PXE files")
	flags.StringVar(&r.dir, "dir", "", "keep the disks in this `folder`, to boot them again (default: discard them)")
	flags.BoolVar(&r.mediumFirst, "medium-first", false, "put the ISO or the network before the disks in the boot order")
	flags.StringVar(&r.bootDisk, "boot-disk", "", "put the disk with this recorded `name` first; a BIOS twin starts no other")
	flags.StringVar(&r.memory, "memory", "", "give the twin this `size` of memory, such as 8GiB (default: as recorded)")
	flags.Uint8Var(&r.cpus, "cpus", 2, "`number` of processors")
	flags.StringArrayVar(&r.netdevs, "netdev", nil, "cable a port to a QEMU netdev, as `PORT=NETDEV`: eno1=tap,ifname=tap0,script=no")
	cmd.MarkFlagsMutuallyExclusive("iso", "pxe")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r.qemuArgs = args[1:]
		facts, err := inspect.ReadFile(args[0])
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		return a.rehearse(ctx, r, facts)
	}
	return cmd
}

func (a *app) rehearse(ctx context.Context, r rehearsal, facts *inspect.Facts) error {
	if arch := facts.CPU.Arch; arch != "" && arch != "x86_64" {
		return usage("the machine is %s, and only x86_64 machines have twins; try it with piezo plan --facts", arch)
	}
	twin, differences := vm.Twin(*facts, r.dir)
	boot, err := r.boot(twin)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(vm.QEMU); err != nil {
		return fmt.Errorf("%s is not installed; install the package qemu-system-x86", vm.QEMU)
	}
	if twin.Dir == "" {
		if twin.Dir, err = os.MkdirTemp("", "piezo-twin-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(twin.Dir) }()
	}
	if r.pxe != "" {
		url, stop, err := vm.ServePXE(r.pxe, func(path string) {
			a.log.Error().Msgf("the twin asked for %s, which is missing; put CoreOS's PXE files beside %s", path, vm.PXEScript)
		})
		if err != nil {
			return err
		}
		defer func() { _ = stop() }()
		boot.BootFile = url
	}
	command, err := twin.Prepare(boot)
	if err != nil {
		return err
	}
	if facts.Firmware.Mode != "uefi" && len(twin.Facts.Disks) > 1 && r.bootDisk == "" {
		differences = append(differences, "the BIOS starts no disk but "+twin.Facts.Disks[0].Name+"; if the plan installs to another, name it with --boot-disk")
	}
	for _, difference := range slices.Concat(differences, command.Differences) {
		a.log.Warn().Msg("in the twin, " + difference)
	}
	if !vm.KVM() {
		a.log.Warn().Msg("KVM does not work here, so the twin is emulated and slow")
	}
	a.log.Debug().Strs("args", command.Args).Msg(vm.QEMU)
	a.log.Info().Msg("switching the twin on; Ctrl-C switches it off")

	qemu := exec.CommandContext(ctx, vm.QEMU, command.Args...)
	qemu.Stdin, qemu.Stdout, qemu.Stderr = a.stdin, a.stdout, a.stderr
	// Killed outright, QEMU would leave the terminal raw.
	qemu.Cancel = func() error { return qemu.Process.Signal(syscall.SIGTERM) }
	if err := qemu.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s failed: %w; --log-level debug shows its arguments", vm.QEMU, err)
	}
	return nil
}

// boot checks the flags against the twin and applies them.
func (r rehearsal) boot(twin *vm.Machine) (vm.Boot, error) {
	boot := vm.Boot{ISO: r.iso, CPUs: int(r.cpus), Extra: r.qemuArgs, Netdevs: map[string]string{}}
	if r.memory != "" {
		size, err := humanize.ParseBytes(r.memory)
		if err != nil || size < 256<<20 {
			return boot, usage("--memory %s is no usable size; give one with its unit, such as 8GiB", r.memory)
		}
		twin.Facts.Memory = size
	}
	var ports []string
	for _, nic := range twin.Facts.NICs {
		ports = append(ports, nic.Name)
	}
	for _, flag := range r.netdevs {
		port, netdev, _ := strings.Cut(flag, "=")
		if !slices.Contains(ports, port) {
			return boot, usage("--netdev: the machine has no port %q; %s", port, problem.Suggest(port, ports))
		}
		if netdev == "" {
			return boot, usage("--netdev %s names no netdev; write it like %s=tap,ifname=tap0,script=no", flag, port)
		}
		boot.Netdevs[port] = netdev
	}

	medium, err := r.medium(twin.Facts.NICs, boot.Netdevs)
	for _, disk := range twin.Facts.Disks {
		boot.Order = append(boot.Order, disk.Name)
	}
	if i := slices.Index(boot.Order, r.bootDisk); i >= 0 {
		boot.Order = slices.Insert(slices.Delete(boot.Order, i, i+1), 0, r.bootDisk)
	} else if r.bootDisk != "" {
		return boot, usage("--boot-disk: the machine has no disk %q; %s", r.bootDisk, problem.Suggest(r.bootDisk, boot.Order))
	}
	if r.mediumFirst {
		boot.Order = slices.Insert(boot.Order, 0, medium)
	} else {
		boot.Order = append(boot.Order, medium)
	}
	return boot, err
}

// medium returns the boot order's name for what holds the live system.
func (r rehearsal) medium(nics []inspect.NIC, netdevs map[string]string) (string, error) {
	isFile := func(path string) bool { info, err := os.Stat(path); return err == nil && info.Mode().IsRegular() }
	switch {
	case r.iso != "" && isFile(r.iso):
		return vm.ISO, nil
	case r.iso != "":
		return "", usage("--iso: %s is no file; make one with piezo live iso", r.iso)
	case r.pxe == "":
		return "", usage("there is nothing to boot; give --iso FILE or --pxe FOLDER")
	case !isFile(filepath.Join(r.pxe, vm.PXEScript)):
		return "", usage("--pxe: %s has no %s; write it with piezo live pxe", r.pxe, vm.PXEScript)
	}
	for _, nic := range nics {
		if vm.Cabled(nic) && netdevs[nic.Name] == "" {
			return nic.Name, nil
		}
	}
	return "", usage("--pxe needs a port that has a link and no --netdev; the machine has none, so use --iso")
}
