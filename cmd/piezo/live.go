package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/piezo/images"
	"example.com/piezo/internal/agent"
	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/source"
	"example.com/piezo/render"
)

func (a *app) liveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "live",
		Short: "Make the boot media that start piezo",
		Long: `Make the one ISO or PXE entry that a whole fleet boots. It starts CoreOS's live
system, pulls piezo's container image and runs "piezo install --wait".

This command uses the network only if --embed has to fetch the fleet or the image.`,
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
	cmd.Flags().StringVar(&m.media.Output, "out", "", "write the config to this `file`; it gets mode 0600 if it contains a secret")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.makeMedia(cmd.Context(), m, func(live *images.Live) error {
			if m.media.Output != "" {
				return live.WriteIgnition(m.media.Output)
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
PATH. The ISO grows to hold what --embed adds. It boots under BIOS and UEFI, as
a CD or from a USB stick.

With --embed --agent-image self, the ISO contains the fleet and piezo itself,
and installs machines without any server or network.`,
		Example: `  piezo live iso fedora-coreos-live.iso --out ../piezo.iso --embed --agent-image self
  piezo live iso fedora-coreos-live.iso --out piezo.iso --fleet https://git.example.com/fleet.git --agent-image registry.example.com/piezo:1`,
		Args: takes("one file: the CoreOS Live ISO to copy", cobra.ExactArgs(1)),
	}
	m := addMediaFlags(cmd)
	m.addBootFlags(cmd, "the new ISO `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.makeMedia(cmd.Context(), m, func(live *images.Live) error {
			return live.WriteISO(cmd.Context(), args[0], m.media.Output)
		})
	}
	return cmd
}

func (a *app) livePXECommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pxe --out DIR",
		Short: "Write an additional initrd, an iPXE script and a GRUB menu",
		Long: `Write piezo.img, an initrd that holds the config, and boot.ipxe and grub.cfg,
which load it after CoreOS's own PXE files. Put CoreOS's kernel, initramfs and
rootfs in the same folder, or give their locations with the flags below.`,
		Example: `  piezo live pxe --out www --fleet https://git.example.com/fleet.git --agent-image registry.example.com/piezo:1
  piezo live pxe --out ../www --embed --agent-image self --karg console=ttyS0,115200n8`,
	}
	m := addMediaFlags(cmd)
	m.addBootFlags(cmd, "the `folder` to write to")
	var pxe images.PXE
	flags := cmd.Flags()
	flags.StringVar(&pxe.Kernel, "kernel", "vmlinuz", "path or `URL` of CoreOS's live kernel")
	flags.StringVar(&pxe.Initramfs, "initramfs", "live-initramfs.img", "path or `URL` of CoreOS's live initramfs")
	flags.StringVar(&pxe.Rootfs, "rootfs", "live-rootfs.img", "path or `URL` of CoreOS's live rootfs, loaded as an initrd (needs 4 GiB of memory)")
	flags.StringVar(&pxe.RootfsURL, "rootfs-url", "", "let the live system download the rootfs from this `URL` (needs 2 GiB of memory)")
	cmd.MarkFlagsMutuallyExclusive("rootfs", "rootfs-url")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.makeMedia(cmd.Context(), m, func(live *images.Live) error { return live.WritePXE(m.media.Output, pxe) })
	}
	return cmd
}

// makeMedia checks every flag and collects what the media embed, then calls write.
func (a *app) makeMedia(ctx context.Context, m *mediaFlags, write func(*images.Live) error) error {
	o, err := m.mediaOptions()
	if err != nil {
		return err
	}
	live, err := o.Read()
	if err != nil {
		return err
	}
	// The agent opens these files with the same code, so a bad one fails here and not in the rack.
	if _, err := agent.ReadScript(m.preInstall); err != nil {
		return err
	}
	loader, _, err := a.openAgent(&m.agentFlags)
	if err != nil {
		return err
	}
	defer loader.Close()
	if !o.EmbedImage && strings.HasPrefix(o.AgentImage, "localhost/") {
		a.log.Warn().Msgf("a booting machine cannot pull %s; push it to a registry, or put it into the media with --embed=image", o.AgentImage)
	}
	if !o.EmbedImage && o.InsecureRegistry && o.RegistryAuth != "" {
		a.log.Warn().Msg("with --insecure-registry, anyone on the network may read the credentials from --registry-auth")
	}
	work, err := os.MkdirTemp("", "piezo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := o.Embed(ctx, live, work, func(dir string) error { return a.saveFleet(ctx, loader, o, dir, m.yes) }); err != nil {
		return err
	}
	if err := write(live); err != nil {
		return err
	}
	if o.Output != "" {
		a.log.Info().Msgf("wrote %s", o.Output)
	}
	if live.Secret {
		a.log.Warn().Msg("the media may contain secrets, and anyone who can boot or download them can read those; the file is readable only by its owner")
	}
	return nil
}

// saveFleet copies the fleet into dir and checks the copy, which is what a
// machine will load. No later commit can fix an embedded fleet.
func (a *app) saveFleet(ctx context.Context, loader *load.Loader, o *images.Options, dir string, yes bool) error {
	fleet, err := loader.Save(ctx, o.Fleet, dir)
	if err != nil {
		return err
	}
	offline, err := load.New(source.Options{Embedded: dir})
	if err != nil {
		return err
	}
	defer offline.Close()
	renderer, err := render.New(sealed(o.AgeKeys))
	if err != nil {
		return err
	}
	// A local fleet may include folders beside it, which are not copied.
	if fleet = offline.Load(ctx, fleet.Source); fleet.Problems.Fatal() {
		return fleet.Problems
	}
	report, err := check.Fleet(ctx, fleet, renderer)
	if err != nil {
		return err
	}
	if err := report.Invalid().Err(); err != nil || !o.EmbedFleet {
		return err
	}
	retired := report.ToRetire(fleet)
	if len(retired) == 0 {
		return nil
	}
	a.log.Warn().Msgf("the embedded fleet RETIRES these machines whenever they boot these media: %s", strings.Join(retired, ", "))
	if !yes {
		return usage("no later commit can stop these media from erasing those machines; nothing was written; add --yes if you want that")
	}
	return nil
}
