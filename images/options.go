package images

import (
	"context"
	"path/filepath"
	"strings"

	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
)

// Options describe boot media as the flags of "piezo live" do, and errors name
// those flags. [Options.Read] turns them into a [Live].
type Options struct {
	Fleet, AgentImage     string
	Watch, Proxy, NoProxy string
	Kargs                 []string

	// InsecureRegistry allows plain HTTP for an AgentImage that has a digest.
	InsecureRegistry bool

	// EmbedFleet and EmbedImage choose what [Options.Embed] puts into the media.
	// The AgentImage "self" is made from the running binary, and is always embedded.
	EmbedFleet, EmbedImage bool
	// EmbedNetwork embeds the image, and a copy of the fleet that is used only for each machine's network.
	EmbedNetwork bool
	// Arch is the architecture of the embedded image. The default is this machine's.
	Arch string

	// The other fields are the names of files.
	CA, RegistryAuth, WatchToken, PreInstall string
	GitCredentials, GitSSHKey, GitKnownHosts string
	TrustKeys, AgeKeys, SSHKeys, Keyfiles    []string
	// Output is where the media will be written. It must not be one of the inputs.
	Output string
}

// Embed adds the fleet and the container image to live, as far as o asks for them.
// It works in the empty folder work, which must exist until live is written.
// saveFleet must copy the fleet into dir for "piezo install --embedded", and check it.
func (o *Options) Embed(ctx context.Context, live *Live, work string, saveFleet func(dir string) error) (err error) {
	if o.EmbedFleet || o.EmbedNetwork {
		err = o.embedFleet(live, filepath.Join(work, "fleet"), saveFleet)
	}
	if err == nil && o.embedsImage() {
		live.AgentArchive, err = o.saveImage(ctx, work, live)
	}
	return err
}

func (o *Options) embedsImage() bool {
	return o.EmbedImage || o.EmbedNetwork || o.AgentImage == selfImage
}

// check refuses media that would boot but could never install.
func (o *Options) check() error {
	var problems problem.List
	refuse := func(format string, args ...any) { problems.Add(problem.Invalid, problem.Pos{}, format, args...) }
	switch {
	case o.InsecureRegistry:
		problems = problem.From(checkPull(o.AgentImage, true))
	case o.embedsImage():
	case o.AgentImage == "":
		refuse("--agent-image is missing; give the name of piezo's image in a registry, or put piezo itself into the media with --agent-image self")
	case strings.HasPrefix(o.AgentImage, archivePrefix):
		refuse("a booting machine cannot reach the local file %s; put it into the media with --embed=image", o.AgentImage)
	}
	name := source.Redact(o.Fleet)
	overSSH := strings.HasPrefix(name, "ssh://") || !strings.Contains(name, "://")
	switch err := source.Check(o.Fleet); {
	case err != nil:
		refuse("--fleet %v", err)
	case len(o.TrustKeys) > 0 && source.Tarball(o.Fleet):
		refuse("a tarball has no signature, but --trust-key requires one; use a git URL")
	case o.EmbedFleet && o.EmbedNetwork:
		refuse("--embed=network cannot be combined with --embed=fleet; a machine that installs from the embedded fleet needs no network to fetch it")
	case o.EmbedFleet:
	case !source.Remote(o.Fleet) && o.EmbedNetwork:
		refuse("a booting machine cannot reach the local fleet %q; give --fleet a git URL, or use --embed in place of --embed=network to install without a network", name)
	case !source.Remote(o.Fleet):
		refuse("a booting machine cannot reach the local fleet %q; give --fleet a git URL, or put the fleet into the media with --embed=fleet", name)
	case overSSH && (o.GitSSHKey == "" || o.GitKnownHosts == ""):
		refuse("%s needs --git-ssh-key and --git-known-hosts, because the live system has no SSH key and no known hosts", name)
	}
	return problems.Err()
}
