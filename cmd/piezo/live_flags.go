package main

import (
	"slices"

	"github.com/spf13/cobra"

	"example.com/piezo/images"
	"example.com/piezo/internal/text/problem"
)

// mediaFlags are the flags of every "piezo live" command.
type mediaFlags struct {
	agentFlags
	media images.Options
	embed []string
	yes   bool
}

func addMediaFlags(cmd *cobra.Command) *mediaFlags {
	m := &mediaFlags{}
	m.flags(cmd)
	flags, o := cmd.Flags(), &m.media
	flags.Lookup("proxy").Usage = "`URL` of the proxy for the container image, the fleet and the OS image"
	flags.Lookup("no-proxy").Usage = "comma-separated `hosts` to reach without the proxy"
	flags.StringVar(&o.AgentImage, "agent-image", "", "piezo's container `image`, by tag or digest, or \"self\" to embed this binary (default with --embed: localhost/piezo)")
	flags.BoolVar(&o.InsecureRegistry, "insecure-registry", false, "pull the image over plain HTTP; it must be named by its digest")
	flags.StringVar(&o.RegistryAuth, "registry-auth", "", "`file` of registry credentials, from \"podman login --authfile\"")
	flags.StringArrayVar(&o.SSHKeys, "ssh-key", nil, "`file` of public keys that may log in to the live system as core; repeatable")
	flags.StringArrayVar(&o.Keyfiles, "network-keyfile", nil, "NetworkManager `keyfile` for a live system without DHCP; repeatable")
	flags.StringSliceVar(&m.embed, "embed", nil, "put these `parts` into the media: fleet and image for a site without servers, or network for one without DHCP")
	flags.Lookup("embed").NoOptDefVal = "fleet,image"
	flags.BoolVarP(&m.yes, "yes", "y", false, "embed the fleet even if it retires machines")
	flags.StringVar(&o.Arch, "arch", "", "`architecture` of the image to embed: amd64 or arm64 (default: this machine's)")
	return m
}

// addBootFlags adds the flags of media that have a boot loader.
func (m *mediaFlags) addBootFlags(cmd *cobra.Command, outUsage string) {
	cmd.Flags().StringVar(&m.media.Output, "out", "", outUsage)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.Flags().StringArrayVar(&m.media.Kargs, "karg", nil, "kernel `argument` for the live system; repeatable")
}

// mediaOptions completes the options with the flags that live shares with install.
func (m *mediaFlags) mediaOptions() (*images.Options, error) {
	for _, part := range m.embed {
		if parts := []string{"fleet", "image", "network"}; !slices.Contains(parts, part) {
			return nil, usage("--embed has no part %q; %s", part, problem.Suggest(part, parts))
		}
	}
	o, access := m.media, m.options
	o.EmbedFleet, o.EmbedImage = slices.Contains(m.embed, "fleet"), slices.Contains(m.embed, "image")
	o.EmbedNetwork = slices.Contains(m.embed, "network")
	o.EmbedImage = o.EmbedImage || o.EmbedNetwork
	o.Fleet, o.Watch, o.WatchToken, o.AgeKeys = m.fleet, m.watch, m.watchToken, *m.ageKeys
	o.PreInstall = m.preInstall
	o.CA, o.Proxy, o.NoProxy, o.TrustKeys = access.CA, access.Proxy, access.NoProxy, access.TrustKeys
	o.GitCredentials, o.GitSSHKey, o.GitKnownHosts = access.Credentials, access.SSHKey, access.KnownHosts
	return &o, nil
}
