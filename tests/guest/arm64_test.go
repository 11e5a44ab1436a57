package guest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/piezo/tests/lab"
)

// The arm64 binary runs under qemu-user, and must give the same answers as the native one.
func TestARM64BinaryAgreesWithTheNativeOne(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s := newSite(t)
	// These are the flags of "make dist", so that both share Go's build cache.
	s.sh(`CGO_ENABLED=0 GOARCH=arm64 go build -C "$ROOT" -trimpath -buildvcs=false -ldflags '-s -w' -o "$PWD/arm64" ./cmd/piezo`)
	assert.Contains(t, s.sh("qemu-aarch64 arm64 version -o json"), "linux/arm64")

	s.write("machine/sys/class/dmi/id/product_serial", "7XK2P93\n")
	s.write("machine/sys/block/vda/dev", "252:0\n")
	s.write("machine/sys/block/vda/size", "7814037168\n")
	s.write("machine/run/udev/data/b252:0", "S:disk/by-id/virtio-V1\nE:ID_SERIAL=V1\n")
	s.sh(`cp -r "$ROOT/examples/racks" racks`)
	for command, want := range map[string]string{
		"inspect --root machine -o json":                                 `"size": 4000787030016`,
		"plan --fleet racks --facts racks/facts/a4-storage.json -o json": `"action": "install"`,
		"check --fleet racks -o json":                                    `c4-storage`,
	} {
		emulated := s.sh("qemu-aarch64 arm64 " + command)
		assert.Contains(t, emulated, want, command)
		assert.JSONEq(t, s.sh(`"$1" `+command, lab.Piezo(t)), emulated, command)
	}
}
