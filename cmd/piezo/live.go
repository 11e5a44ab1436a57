package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"example.com/piezo/images"
)

func (a *app) liveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "live",
		Short: "Make the boot media that start piezo",
		Long: `Make the one ISO or PXE entry that a whole fleet boots. It starts CoreOS's live
system, pulls piezo's container image and runs "piezo install --wait".

Nothing is contacted unless --embed asks for the fleet or the image to travel along.`,
		Example: "  piezo live pxe --out tftp --fleet https://git.example.com/fleet.git --agent-image registry.example.com/piezo:1",
	}
	cmd.AddCommand(a.liveIgnitionCommand(), a.liveISOCommand(), a.livePXECommand())
	return cmd
}

func (a *app) liveIgnitionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ignition",
		Short:   "Print the Live Ignition config",
		Example: "  piezo live ignition --fleet https://git.example.com/fleet.git#main --agent-image registry.example.com/piezo:1",
	}
	m := addMediaFlags(cmd)
	cmd.Flags().StringVar(&m.out, "out", "", "write the config to this `file`, private if it holds a secret")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.makeMedia(cmd.Context(), m, func(live *images.Live) error {
			if m.out != "" {
				return live.WriteIgnition(m.out)
			}
			config, err := live.Ignition()
			if err == nil {
				_, err = a.stdout.Write(config)
			}
			return err
		})
	}
	return cmd
}

func (a *app) liveISOCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "iso IN.iso --out FILE",
		Short: "Put the config into a CoreOS Live ISO",
		Long: `Copy a CoreOS Live ISO and put the config into it, with the coreos-installer on
PATH. An ISO has 256 KiB for that: enough for --embed=fleet, not for the image.`,
		Example: "  piezo live iso fedora-coreos-live.iso --out piezo.iso --fleet https://git.example.com/fleet.git --agent-image registry.example.com/piezo:1",
		Args:    cobra.ExactArgs(1),
	}
	m := addMediaFlags(cmd)
	m.addBootFlags(cmd, "the new ISO `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(m.embed, embedImage) {
			return usage("an ISO has 256 KiB for its config, and the container image does not fit; use --embed=fleet, or PXE for both")
		}
		return a.makeMedia(cmd.Context(), m, func(live *images.Live) error {
			return live.WriteISO(cmd.Context(), args[0], m.out)
		})
	}
	return cmd
}

func (a *app) livePXECommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pxe --out DIR",
		Short: "Write one more initrd, and iPXE and GRUB snippets",
		Long: `Write piezo.img, an initrd that holds the config, and boot.ipxe and grub.cfg,
which load it after CoreOS's own PXE files. Put those three files beside them,
or say where they are.`,
		Example: `  piezo live pxe --out www --fleet https://git.example.com/fleet.git --agent-image registry.example.com/piezo:1
  piezo live pxe --out ../www --embed --karg console=ttyS0,115200n8`,
	}
	m := addMediaFlags(cmd)
	m.addBootFlags(cmd, "the `folder` to write to")
	var pxe images.PXE
	flags := cmd.Flags()
	flags.StringVar(&pxe.Kernel, "kernel", "vmlinuz", "path or `URL` of CoreOS's live kernel")
	flags.StringVar(&pxe.Initramfs, "initramfs", "live-initramfs.img", "path or `URL` of its initramfs")
	flags.StringVar(&pxe.Rootfs, "rootfs", "live-rootfs.img", "path or `URL` of its root, loaded as an initrd (4 GiB of memory)")
	flags.StringVar(&pxe.RootfsURL, "rootfs-url", "", "have the live system download its root from this `URL` (2 GiB of memory)")
	cmd.MarkFlagsMutuallyExclusive("rootfs", "rootfs-url")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.makeMedia(cmd.Context(), m, func(live *images.Live) error { return live.WritePXE(m.out, pxe) })
	}
	return cmd
}

// makeMedia checks every flag and gathers what travels along, then calls write.
func (a *app) makeMedia(ctx context.Context, m *mediaFlags, write func(*images.Live) error) error {
	if err := m.check(); err != nil {
		return err
	}
	live, err := m.read()
	if err != nil {
		return err
	}
	// The agent reads these files with the same code, so a bad one fails here and not on a rack.
	fetcher, _, err := a.openAgent(&m.agentFlags)
	if err != nil {
		return err
	}
	defer fetcher.Close()
	done, err := a.embed(ctx, m, fetcher, live)
	defer done()
	if err != nil {
		return err
	}
	if err := write(live); err != nil {
		return err
	}
	if m.out != "" {
		a.log.Info().Msgf("wrote %s", m.out)
	}
	if live.Secret {
		a.log.Warn().Msg("the media may hold secrets, which whoever can boot or download them can read; such files are written for their owner alone")
	}
	return nil
}
