package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/rehearse"
	"example.com/piezo/internal/fleet/vm"
)

func (a *app) rehearseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rehearse FACTS [-- QEMU-ARGUMENT...]",
		Short: "Boot the live media in a QEMU copy of a recorded machine",
		Long: `Boot the live media in a "twin": a QEMU virtual machine with the SMBIOS strings,
firmware, memory, MAC addresses and disks of a recorded machine. Its disks are
empty sparse files. piezo first lists what it could not copy. The terminal then
shows the serial console, until the twin powers off or you press Ctrl-C.

The twin uses this host's network. It reaches this host's loopback at ` + vm.Host + `.`,
		Example: `  piezo rehearse facts/node1.json --iso piezo.iso
  piezo rehearse facts/node1.json --pxe pxe/ --dir node1-twin
  piezo rehearse facts/node1.json --iso piezo.iso -- -vga std -display gtk`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			if len(args) != 1 {
				return usage("rehearse takes one facts file; create one with \"piezo inspect -o json\"")
			}
			return nil
		},
	}
	o := rehearse.Options{Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	flags := cmd.Flags()
	flags.StringVar(&o.ISO, "iso", "", "boot this `file` from \"piezo live iso\"")
	flags.StringVar(&o.PXE, "pxe", "", "boot with iPXE from this `folder`, which has the output of \"piezo live pxe\" and CoreOS's PXE files")
	flags.StringVar(&o.Dir, "dir", "", "keep the disks in this `folder`, to boot them again (default: discard them)")
	flags.BoolVar(&o.MediumFirst, "medium-first", false, "put the ISO or the network before the disks in the boot order")
	flags.StringVar(&o.BootDisk, "boot-disk", "", "boot first from the disk with this `name` in the facts; with BIOS, only that disk boots")
	flags.StringVar(&o.Memory, "memory", "", "give the twin this `size` of memory, such as 8GiB (default: as recorded)")
	flags.Uint8Var(&o.CPUs, "cpus", 2, "`number` of processors")
	flags.StringArrayVar(&o.Netdevs, "netdev", nil, "connect a port to a QEMU netdev: `PORT=NETDEV`, such as eno1=tap,ifname=tap0,script=no")
	cmd.MarkFlagsMutuallyExclusive("iso", "pxe")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.QEMUArgs, o.Log = args[1:], a.log
		facts, err := inspect.ReadFile(args[0])
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		return rehearse.Run(ctx, o, facts)
	}
	return cmd
}
