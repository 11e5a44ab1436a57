package install

import "example.com/piezo/install/internal/firstboot/rootfs"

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
