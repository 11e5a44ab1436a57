package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"example.com/piezo/render"
)

// claim makes this the machine's one install, with empty private folders for
// the installer's inputs. It returns how to remove them and let go.
func (h *host) claim() (release func(), err error) {
	lock, err := os.OpenFile(h.path(stageDir+".lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; run piezo as root", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(errors.New("another piezo is installing this machine; wait for it"), lock.Close())
	}
	release = func() {
		if err := h.unstage(); err != nil {
			h.log.Warn().Msgf("staged files remain: %v", err)
		}
		_ = lock.Close()
	}
	// A run that was killed has left its files.
	if err = h.unstage(); err == nil {
		err = os.Mkdir(h.path(stageDir), 0o700)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (h *host) unstage() error {
	// Never remove files from a filesystem that is still mounted there.
	mountPoint := h.path(stageDir + "/mnt")
	_ = unix.Unmount(mountPoint, unix.MNT_DETACH)
	if err := os.Remove(mountPoint); err != nil && !errors.Is(err, os.ErrNotExist) {
		return errors.Join(err, os.RemoveAll(h.path(configFile)), os.RemoveAll(h.path(networkDir)))
	}
	return errors.Join(os.RemoveAll(h.path(stageDir)), os.RemoveAll(h.path(imageDir)))
}

func (h *host) stageConfig(config *render.Config) error {
	errs := []error{os.WriteFile(h.path(configFile), config.Ignition, 0o600), os.Mkdir(h.path(networkDir), 0o700)}
	for _, file := range config.Network {
		errs = append(errs, os.WriteFile(filepath.Join(h.path(networkDir), file.Name), file.Data, 0o600))
	}
	return errors.Join(errs...)
}
