package vm

import (
	"context"
	"os/exec"
	"sync"
	"time"
)

// KVM reports whether this host runs guests at full speed. It lets the firmware
// of an empty machine run to its reboot, since /dev/kvm can exist and not work.
var KVM = sync.OnceValue(func() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, QEMU, "-accel", "kvm", "-cpu", "host", "-machine", "q35", "-nodefaults",
		"-display", "none", "-no-reboot", "-boot", "reboot-timeout=0").Run() == nil
})
