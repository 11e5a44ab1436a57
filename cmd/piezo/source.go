package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/source"
	"example.com/piezo/rules"
)

// sourceFlags say where the fleet is and how to reach it.
type sourceFlags struct {
	fleet   string
	options source.Options
}

func (s *sourceFlags) flags(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &s.options
	flags.StringVar(&s.fleet, "fleet", ".", "the fleet's `source`: a folder, a git URL with optional #ref, or a .tar.gz")
	flags.StringVar(&o.Credentials, "git-credentials", "", "`file` of https://USER:TOKEN@HOST lines")
	flags.StringVar(&o.SSHKey, "git-ssh-key", "", "private key `file` for git over SSH")
	flags.StringVar(&o.KnownHosts, "git-known-hosts", "", "`file` with the git server's SSH host key")
	flags.StringVar(&o.CA, "ca", "", "`file` of CA certificates to trust in addition to the default ones")
	flags.StringVar(&o.Proxy, "proxy", "", "the proxy's `URL` (default $HTTPS_PROXY)")
	flags.StringVar(&o.NoProxy, "no-proxy", "", "comma-separated `hosts` to reach without the proxy (default $NO_PROXY)")
	flags.StringArrayVar(&o.TrustKeys, "trust-key", nil, "accept only commits signed by an SSH or OpenPGP key in this `file`; repeatable")
	flags.StringVar(&o.Embedded, "embedded", "", "the `folder` where boot media carry the fleet")
	_ = flags.MarkHidden("embedded")
}

// fetcher is for commands that load more than once, or download. The caller must close it.
func (a *app) fetcher(s *sourceFlags) (*load.Loader, error) {
	options := s.options
	options.Log = a.log
	return load.New(options)
}

// loadFleet returns an error only for a wrong flag. Errors in the fleet are in its
// Problems. The fleet's files exist until done is called.
func (a *app) loadFleet(ctx context.Context, s *sourceFlags) (fleet *rules.Fleet, done func(), err error) {
	f, err := a.fetcher(s)
	if err != nil {
		return nil, nil, err
	}
	return f.Load(ctx, s.fleet), f.Close, nil
}
