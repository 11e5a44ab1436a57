package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/osimage"
	"example.com/piezo/internal/host"
	"example.com/piezo/render"
)

// Where the installer finds its inputs on the host.
const (
	configFile = host.RunDir + "/config.ign"
	networkDir = host.RunDir + "/network"
)

// lockAndStage makes sure that only one piezo installs this machine, and creates an
// empty private folder for the installer's inputs. release removes it and unlocks.
func lockAndStage(h *host.Host) (release func(), err error) {
	lock, err := os.OpenFile(h.Path(host.RunDir+".lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; run piezo as root", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(errors.New("another piezo is installing this machine; wait for it"), lock.Close())
	}
	release = func() {
		if err := removeStagedFiles(h); err != nil {
			h.Log.Warn().Msgf("cannot remove temporary files: %v", err)
		}
		_ = lock.Close()
	}
	// A run that was killed may have left its files.
	if err = removeStagedFiles(h); err == nil {
		err = os.Mkdir(h.Path(host.RunDir), 0o700)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func removeStagedFiles(h *host.Host) error {
	// Never remove files from a filesystem that is still mounted there.
	mountPoint := h.Path(blockdev.MountPoint)
	_ = unix.Unmount(mountPoint, unix.MNT_DETACH)
	if err := os.Remove(mountPoint); err != nil && !errors.Is(err, os.ErrNotExist) {
		return errors.Join(err, os.RemoveAll(h.Path(configFile)), os.RemoveAll(h.Path(networkDir)))
	}
	return errors.Join(os.RemoveAll(h.Path(host.RunDir)), os.RemoveAll(h.Path(osimage.CacheDir)))
}

func stageConfig(h *host.Host, config *render.Config) error {
	return errors.Join(os.WriteFile(h.Path(configFile), config.Ignition, 0o600), writeKeyfiles(h.Path(networkDir), config.Network))
}

func writeKeyfiles(dir string, keyfiles []render.File) error {
	for _, file := range keyfiles {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
