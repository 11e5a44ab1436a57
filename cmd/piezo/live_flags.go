package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
)

// mediaFlags are what all boot media take.
type mediaFlags struct {
	agentFlags
	image, registryAuth, arch, out  string
	embed, sshKeys, keyfiles, kargs []string

	problems problem.List
}

func addMediaFlags(cmd *cobra.Command) *mediaFlags {
	m := &mediaFlags{}
	m.flags(cmd)
	flags := cmd.Flags()
	flags.Lookup("proxy").Usage = "`URL` of the proxy for the pull, the fleet and the OS image"
	flags.Lookup("no-proxy").Usage = "`hosts` to reach without the proxy, with commas between"
	flags.StringVar(&m.image, "agent-image", "", "piezo's container `image`, by tag or digest (default with --embed: "+localImage+")")
	flags.StringVar(&m.registryAuth, "registry-auth", "", "`file` of registry credentials, as \"podman login --authfile\" writes it")
	flags.StringArrayVar(&m.sshKeys, "ssh-key", nil, "`file` of public keys that may log in to the live system as core; repeatable")
	flags.StringArrayVar(&m.keyfiles, "network-keyfile", nil, "NetworkManager `file` for a live system without DHCP; repeatable")
	flags.StringSliceVar(&m.embed, "embed", nil, "carry these `parts` in the media, for a site without servers")
	flags.Lookup("embed").NoOptDefVal = embedFleet + "," + embedImage
	flags.StringVar(&m.arch, "arch", "", "`architecture` of the image to embed: amd64 or arm64 (default: this machine's)")
	return m
}

// addBootFlags adds what only media with a boot loader take.
func (m *mediaFlags) addBootFlags(cmd *cobra.Command, out string) {
	cmd.Flags().StringVar(&m.out, "out", "", out)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.Flags().StringArrayVar(&m.kargs, "karg", nil, "kernel `argument` for the live system; repeatable")
}

func (m *mediaFlags) refuse(file, format string, args ...any) {
	m.problems.Add(problem.Invalid, problem.Pos{File: file}, format, args...)
}

// check refuses media that could boot and never install.
func (m *mediaFlags) check() error {
	for _, part := range m.embed {
		if parts := []string{embedFleet, embedImage}; !slices.Contains(parts, part) {
			return usage("--embed cannot carry %q; %s", part, problem.Suggest(part, parts))
		}
	}
	if m.image == "" && !slices.Contains(m.embed, embedImage) {
		m.refuse("", "no --agent-image; push the image that \"make image\" builds to a registry and name it, or carry it with --embed")
	}
	if strings.HasPrefix(m.image, "oci-archive:") && !slices.Contains(m.embed, embedImage) {
		m.refuse("", "%s is on this machine, where a booting one cannot reach it; carry it with --embed=image", m.image)
	}
	name := source.Redact(m.fleet)
	switch err := source.Check(m.fleet); {
	case err != nil:
		m.refuse("", "--fleet %v", err)
	case len(m.options.TrustKeys) > 0 && source.Tarball(m.fleet):
		m.refuse("", "a tarball carries no signature, and --trust-key asks for one; use a git URL")
	case slices.Contains(m.embed, embedFleet):
	case !source.Remote(m.fleet):
		m.refuse("", "the fleet %q is on this machine, where a booting one cannot reach it; give --fleet its git URL, or carry it with --embed=fleet", name)
	case !strings.HasPrefix(name, "ssh://") && strings.Contains(name, "://"):
	case m.options.SSHKey == "" || m.options.KnownHosts == "":
		m.refuse("", "a live system has no SSH key and knows no host; %s needs --git-ssh-key and --git-known-hosts", name)
	}
	return m.problems.Err()
}
