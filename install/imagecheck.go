package install

import (
	"context"
	"io/fs"
	"os"
	"path"

	"github.com/coreos/go-semver/semver"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firstboot"
	"example.com/piezo/install/internal/firstboot/rootfs"
	"example.com/piezo/install/internal/installer"
	"example.com/piezo/install/internal/osimage"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// checkImage does the checks that need the real OS image, which a plan can only make assumptions about.
func (r *run) checkImage(ctx context.Context) (err error) {
	plan, disks := r.plan, r.plan.diskPlan
	var image firstboot.Image
	r.installerVersion = r.version(ctx, installer.Program)
	if named := plan.Decision.Settings.Image; named != nil {
		image.Partitions, err = r.prepareImage(ctx, named)
	} else {
		// The live system is the same release as its image. Ignition is not on its PATH.
		image.Installer = r.installerVersion
		if found, _ := fs.Glob(os.DirFS(r.host.Root), "usr/lib/dracut/modules.d/*ignition/ignition"); len(found) > 0 {
			image.Ignition = r.version(ctx, "/"+found[0])
		}
		if disks.clearTarget || len(disks.clearBefore) > 0 {
			// The installer looks for its image before it writes, but after piezo has.
			err = osimage.CheckLiveImage(r.host, disks.target.SectorSize)
		}
	}
	if err != nil {
		return err
	}
	_, problems := firstboot.Simulate(plan.Decision, plan.Config, firstboot.Conditions{Image: image, Clears: disks.isCleared})
	if faults := problems.Errors(); len(faults) > 0 {
		return problem.New(faults[0].Kind, faults[0].Pos, "%s; nothing was written", faults[0].Message)
	}
	return nil
}

// version returns nil if a program does not say. The checks that need its version are then left out.
func (r *run) version(ctx context.Context, program string) *semver.Version {
	version, err := r.host.Version(ctx, program)
	if err != nil {
		r.Log.Warn().Msgf("cannot find the version of %s: %v", path.Base(program), err)
	}
	return version
}

func (r *run) prepareImage(ctx context.Context, image *rules.Image) ([]blockdev.Partition, error) {
	configBytes := len(r.plan.Config.Ignition)
	for _, file := range r.plan.Config.Network {
		configBytes += len(file.Data)
	}
	return osimage.Prepare(ctx, r.host, osimage.Request{
		Image: image, Disks: r.plan.Disks[rules.OS], Saved: r.plan.diskPlan.saved,
		InstallerVersion: r.installerVersion,
		InstallerArgs:    r.args, ConfigBytes: int64(configBytes), Client: r.Client, Progress: r.Progress,
	})
}

// checkLiveRootfs checks the config against the real files and accounts of the image
// that will be installed. The plan had only a table of the usual ones.
func (r *run) checkLiveRootfs() error {
	if r.plan.Decision.Settings.Image != nil {
		return nil
	}
	image, err := rootfs.LiveImage(r.host.Root)
	if err != nil || image == nil {
		return err
	}
	problems := rootfs.Check(r.plan.Decision, r.plan.Config.FirstBoot, image).Errors().Sorted()
	if len(problems) == 0 {
		return nil
	}
	for _, p := range problems[1:] {
		r.Log.Error().Msg(p.Error())
	}
	return problems[0]
}
