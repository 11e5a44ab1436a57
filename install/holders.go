package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

// checkFree refuses to overwrite what is mounted, or shares an md or
// device-mapper device with something that stays.
func (p *planner) checkFree(d *drive) {
	if p.decision.MayWrite(d.Disk) != nil {
		return // refused already
	}
	explained := false
	for _, v := range volumes(d.Disk) {
		explained = explained || len(v.Mounts)+len(v.Holders) > 0
		if !d.target && !d.loses(v) {
			continue
		}
		if len(v.Mounts) > 0 {
			p.refuse("%s is mounted at %s; unmount it, or choose another disk", v.Name, strings.Join(v.Mounts, ", "))
			continue
		}
		for _, holder := range v.Holders {
			if kept := p.keptUnder(holder); kept != "" {
				p.refuse("%s is held by %s, which uses %s, and that must be kept; stop %s by hand, or choose another disk", v.Name, holder, kept, holder)
			}
		}
	}
	if d.Busy && !explained {
		p.refuse("%s is in use; free it, or choose another disk", d.Name)
	}
}

// planRelease lists the holders of a disk that is written to before the reboot.
func (p *planner) planRelease(d *drive) {
	for _, v := range volumes(d.Disk) {
		for _, holder := range v.Holders {
			switch {
			case !strings.HasPrefix(holder, "dm-") && !strings.HasPrefix(holder, "md"):
				p.refuse("%s is held by %s, which piezo cannot stop; stop it by hand", v.Name, holder)
			case !slices.Contains(p.release, holder):
				p.release = append(p.release, holder)
				p.effect(d, "%s, which holds it, is stopped", holder)
			}
		}
	}
}

// keptUnder names a disk or partition beneath a holder that outlives the install.
func (p *planner) keptUnder(holder string) string {
	for _, d := range p.drives {
		for _, v := range volumes(d.Disk) {
			erased := (d.target || d.loses(v)) && !p.decision.Settings.Saves(v)
			if !erased && slices.Contains(v.Holders, holder) {
				return v.Name
			}
		}
	}
	return ""
}

// release stops the holders. One that another sits on fails at first, so it
// goes round for as long as any gives way.
func (h *host) release(ctx context.Context, holders []string) error {
	for len(holders) > 0 {
		var left []string
		var errs []error
		for _, holder := range holders {
			if err := h.stop(ctx, holder); err != nil {
				left, errs = append(left, holder), append(errs, err)
			}
		}
		if len(left) == len(holders) {
			return errors.Join(errs...)
		}
		holders = left
	}
	return nil
}

// stopNewArrays stops what udev has assembled on a disk since the last look, as
// it may when the installer rereads every table. Clearing works without that,
// but the kernel would keep the old partitions until the reboot.
func (h *host) stopNewArrays(ctx context.Context, disk inspect.Disk) {
	for _, v := range volumes(disk) {
		holders, _ := os.ReadDir(h.path("/sys/class/block/" + v.Name + "/holders"))
		for _, holder := range holders {
			if !strings.HasPrefix(holder.Name(), "md") {
				continue
			}
			if err := h.stop(ctx, holder.Name()); err != nil {
				h.log.Warn().Msg(err.Error())
			}
		}
	}
}

func (h *host) stop(ctx context.Context, holder string) error {
	dir := h.path("/sys/class/block/" + holder)
	above, err := os.ReadDir(dir + "/holders")
	if errors.Is(err, os.ErrNotExist) {
		return nil // it went with the device beneath it
	}
	if len(above) > 0 {
		return fmt.Errorf("%s is held by %s", holder, above[0].Name())
	}
	h.log.Info().Msgf("stopping %s", holder)
	if strings.HasPrefix(holder, "md") {
		return h.run(ctx, "mdadm", "--stop", "/dev/"+holder)
	}
	// Not udev's cookies, which a container's own IPC namespace never sees completed.
	if err := h.run(ctx, "dmsetup", "remove", "--retry", "--noudevsync", "/dev/"+holder); err != nil {
		return err
	}
	return h.settle(ctx)
}
