package main

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.inspectCommand(),
		a.schemaCommand(),
		a.planCommand(),
		a.renderCommand(),
		a.checkCommand(),
		a.diffCommand(),
		a.initCommand(),
		a.importCommand(),
		a.watchCommand(),
		a.rehearseCommand(),
		a.installCommand(),
		a.liveCommand(),
		a.versionCommand(),
	}
}
