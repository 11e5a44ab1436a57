package main

import (
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/rack/bmc"
	"example.com/piezo/rules"
)

func (a *app) bmcBootCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "boot [MACHINE...]",
		Short: "Boot machines once from an ISO or by PXE",
		Long: `Compare each BMC's ids with the machine's row, list what the plans would erase,
ask, and boot the machines once from the boot media. A machine that is powered
on is refused, unless you give --restart.

With --iso FILE, piezo serves the ISO and must keep running until the installs
end. The exit code is 0 only if every machine started.`,
		Example: `  piezo bmc boot --netrc bmc.netrc --pending --iso piezo.iso --reports piezo-watch
  piezo bmc boot --netrc bmc.netrc --pxe --restart node-1`,
		Args: cobra.ArbitraryArgs,
	}
	var (
		f            bmcFlags
		o            bmc.BootOptions
		iso          string
		pending, pxe bool
	)
	f.flags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&pending, "pending", false, "boot every machine that has no facts, or is due to be installed, reinstalled or retired (erased)")
	flags.StringVar(&iso, "iso", "", "the ISO: a `URL` that the BMCs can reach, or a file for piezo to serve")
	flags.BoolVar(&pxe, "pxe", false, "boot from the network")
	flags.StringVar(&o.Listen, "listen", ":0", "the `address` to serve an ISO file on; port 0 means any free port")
	flags.StringVar(&o.BaseURL, "url", "", "the `URL` at which the BMCs reach --listen (default: this machine's address)")
	flags.BoolVar(&o.Restart, "restart", false, "reset running machines that are named, or are due to be reinstalled or retired (erased)")
	flags.BoolVar(&o.DryRun, "dry-run", false, "check the BMCs and list the plans, but change nothing")
	flags.StringVar(&o.Reports, "reports", "", "the `folder` of \"piezo watch\", to learn when each machine has finished")
	flags.IntVar(&o.Limit, "limit", 0, "install only `N` machines at a time, and stop at the first failure; needs --reports")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if o.Names, o.ISOFile = names, iso; strings.Contains(iso, "://") {
			o.ISOURL, o.ISOFile = iso, ""
		}
		switch {
		case pending == (len(names) > 0):
			return usage("give either the names of the machines to boot or --pending")
		case pxe == (iso != ""):
			return usage("give either --iso or --pxe")
		case o.ISOURL != "" && !isURL(o.ISOURL, "http", "https", "nfs", "cifs", "smb"):
			return usage("--iso is not a URL that a BMC can read: it must start with http://, https://, nfs:// or cifs://")
		case o.ISOFile == "" && (flags.Changed("listen") || o.BaseURL != ""):
			return usage("--listen and --url are only for --iso FILE")
		case o.BaseURL != "" && !isURL(o.BaseURL, "http", "https"):
			return usage("--url %q is not a URL: it must start with http:// or https://", o.BaseURL)
		case o.BaseURL != "" && !flags.Changed("listen"):
			return usage("--url needs --listen, so that the port is known; for example --listen :8081")
		case flags.Changed("limit") && o.Limit < 1:
			return usage("--limit must be at least 1")
		case o.Limit > 0 && o.Reports == "":
			return usage(`--limit needs --reports, the folder of "piezo watch", to learn when a machine is up`)
		}
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		if !signal.Ignored(syscall.SIGHUP) {
			signal.Notify(signals, syscall.SIGHUP)
		}
		defer signal.Stop(signals)
		o.Signals = signals
		return a.withRack(cmd.Context(), &f, func(rack *bmc.Rack, _ *rules.Fleet) error { return rack.Boot(cmd.Context(), o) })
	}
	return cmd
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}
