package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/fleet/starter"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

var fleetName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a fleet",
		Long: `Writes a small commented fleet, with a CI workflow, to DIR or the current folder.
With --facts, it proposes a rule for each kind of recorded machine and a row for
each machine. It overwrites no file, and its rules install only to empty disks.`,
		Example: `  piezo init
  piezo init dc1 --ssh-key ~/.ssh/id_ed25519.pub
  piezo init dc1 --facts node-1.json node-2.json`,
		Args: cobra.ArbitraryArgs,
	}
	var options starter.Options
	cmd.Flags().StringArrayVar(&options.Facts, "facts", nil, "a recorded machine's `file`; more may follow")
	cmd.Flags().StringVar(&options.Name, "name", "", "the `name` stamped on each install (default: the folder's)")
	keyFiles := cmd.Flags().StringArray("ssh-key", nil, "a `file` of public keys that may log in as core")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := ""
		for _, arg := range args {
			info, err := os.Stat(arg)
			switch isFile := err == nil && !info.IsDir() || err != nil && filepath.Ext(arg) == ".json"; {
			case isFile && options.Facts != nil:
				options.Facts = append(options.Facts, arg)
			case isFile:
				return usage("%s is not a folder; put --facts before recorded machines", arg)
			case dir != "":
				return usage("both %s and %s would be the fleet's folder; name one", dir, arg)
			default:
				dir = arg
			}
		}
		dir = cmp.Or(dir, ".")
		if file := draft.FindFleet(dir); file != "" {
			return usage("%s exists, and init overwrites nothing; name another folder", filepath.Join(dir, file))
		}
		if options.Name = cmp.Or(options.Name, draft.FleetName(dir)); !fleetName.MatchString(options.Name) {
			return usage("%q is no name for a fleet; use letters, digits, dots, dashes and underscores", options.Name)
		}
		for _, file := range *keyFiles {
			data, err := yamldoc.ReadFile(file)
			if err != nil {
				return usage("cannot read --ssh-key: %v", err)
			}
			if options.Keys, err = addLoginKeys(options.Keys, file, data); err != nil {
				return err
			}
		}

		fleet := starter.New(options)
		written := fleet.Write(dir)
		if err := a.reportDraft(fleet.Problems); err != nil {
			return err
		}
		if err := a.printWritten(dir, written); err != nil {
			return err
		}
		return a.printNextSteps(cmd, dir, options)
	}
	return cmd
}

func (a *app) printNextSteps(cmd *cobra.Command, dir string, options starter.Options) error {
	var text strings.Builder
	if options.Facts != nil {
		renderer, err := render.New(render.Options{Sealed: true})
		if err != nil {
			return err
		}
		report, err := check.Fleet(cmd.Context(), rules.Load(rules.Checkout{Dir: dir, Source: dir}, nil), renderer)
		if err != nil {
			return err
		}
		text.WriteString("\n" + report.Table(false))
	}
	text.WriteString("\nNext")
	if dir != "." {
		text.WriteString(", in " + dir)
	}
	text.WriteString(":\n")
	step := func(what, how string) { fmt.Fprintf(&text, "  %-26s%s\n", what, how) }
	if options.Keys == nil {
		step("add your SSH key", "edit templates/base.bu")
	}
	if options.Facts == nil {
		step("record a machine, on it", "piezo inspect -o json > facts/NAME.json")
	}
	step("see what a machine gets", "piezo plan --facts facts/NAME.json")
	step("try every machine", "piezo check")
	step("push to git, make media", "piezo live --help")
	_, err := fmt.Fprint(a.stdout, text.String())
	return err
}
