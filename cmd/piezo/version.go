package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the release build, with -ldflags "-X main.version=v1.2.3".
var version string

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print piezo's version",
		Example: "  piezo version\n  piezo version -o json",
	}
	output := outputFlag(cmd, "table", "json")
	cmd.RunE = func(*cobra.Command, []string) error {
		build := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{currentVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if output.String() == "json" {
			return a.printJSON(build)
		}
		return a.print(fmt.Sprintf("piezo %s (%s, %s)\n", build.Version, build.Go, build.Platform))
	}
	return cmd
}
