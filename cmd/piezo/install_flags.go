package main

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render"
)

// agentFlags are the flags that "piezo live" also takes, and passes to install on the boot media.
type agentFlags struct {
	sourceFlags
	ageKeys           *[]string
	watch, watchToken string
	preInstall        string
}

func (f *agentFlags) flags(cmd *cobra.Command) {
	f.sourceFlags.flags(cmd)
	f.ageKeys = ageKeyFlag(cmd)
	cmd.Flags().StringVar(&f.watch, "watch", "", "report progress to the \"piezo watch\" server at this `URL`")
	cmd.Flags().StringVar(&f.watchToken, "watch-token", "", "`file` with the token for --watch")
	cmd.Flags().StringVar(&f.preInstall, "pre-install", "", "run this `script` first on a new machine that has a row, for example to set up hardware RAID")
}

// openAgent reads every file that the flags name. The caller must close the fetcher.
func (a *app) openAgent(f *agentFlags) (fetcher *load.Loader, token string, err error) {
	if (f.watch == "") != (f.watchToken == "") {
		return nil, "", usage("--watch and --watch-token must be given together")
	}
	if f.watch != "" {
		if u, err := url.Parse(f.watch); err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
			return nil, "", usage("--watch must be a URL such as https://HOST:PORT, without a user name or password")
		}
		if token, err = report.ReadToken(f.watchToken); err != nil {
			return nil, "", usage("--watch-token: %v", err)
		}
	}
	if _, err := render.New(render.Options{AgeKeys: *f.ageKeys}); err != nil {
		return nil, "", err
	}
	fetcher, err = a.fetcher(&f.sourceFlags)
	return fetcher, token, err
}

// readFlags sets flags from a file of --name=value lines, in which nothing is
// quoted. A flag on the command line wins. Errors leave out the values, which may be secret.
func readFlags(cmd *cobra.Command, name string) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return usage("--flags-from: %v", err)
	}
	onCommandLine := map[string]bool{}
	cmd.Flags().Visit(func(flag *pflag.Flag) { onCommandLine[flag.Name] = true })
	for i, line := range strings.Split(string(yamldoc.Text(data)), "\n") {
		if line = strings.TrimLeft(line, " \t"); line == "" || line[0] == '#' {
			continue
		}
		key, value, _ := strings.Cut(line, "=")
		flag := cmd.Flags().Lookup(strings.TrimPrefix(key, "--"))
		if flag != nil && onCommandLine[flag.Name] {
			continue
		}
		if flag == nil || cmd.Flags().Set(flag.Name, cmp.Or(value, flag.NoOptDefVal)) != nil {
			return problem.New(problem.Invalid, problem.Pos{File: name, Line: i + 1}, "this line is not a valid flag of \"piezo install\"; write --name=value")
		}
	}
	return nil
}
