package guest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/piezo/tests/lab"
)

// An old install must outlive every fault that can be known before the wipe.
func TestInstallChecksBeforeItWipes(t *testing.T) {
	t.Parallel()
	g := newInstallGuest(t, "OLD", "TINY", "DIRTY")
	g.Facts.Disks[1].Size = 20 << 20
	g.Facts.Disks = append(g.Facts.Disks, g.Facts.Disks[0])
	g.Facts.Disks[3].Name, g.Facts.Disks[3].Serial, g.Facts.Disks[3].Size = "LARGE", "LARGE", 16<<30
	g.Facts.NICs = oneNIC
	tinyUnchanged, largeUnchanged := g.withData("TINY"), g.frozen("LARGE")
	g.onHost("OLD", `cp `+lab.File(t, "small.raw")+` os.raw
		xz -k -1 os.raw && head -c -100 os.raw.xz > short.xz && echo junk > os.raw.xz.sig
		head -c 3M /dev/urandom > big && debugfs -w -f - 'os.raw?offset=5242880' <<< $'rm initramfs.img\nwrite big initramfs.img' && zstd -q os.raw`)
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(g.Read("os.raw.xz"))))

	g.Net = lab.NewNet(t)
	server := &http.Server{Handler: http.FileServer(http.Dir(g.Share))}
	listener := g.Net.Listen(":8000")
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	const old, url = "os: {match: {serial: OLD}, erase: any}", "url: 'http://10.0.2.2:8000/"
	g.fleet("too-small", "os: {match: {serial: TINY}, erase: any}", smallImage, "")
	g.fleet("no-own-image", "os: {match: {serial: LARGE}}", "", "")
	g.fleet("first", old, "image: {"+url+"os.raw.xz', sha256: "+digest+"}, kargs: [a=b], console: ['ttyS0,115200n8']", "")
	g.fleet("digest", old, "generation: 2, image: {"+url+"os.raw.xz', sha256: "+strings.Repeat("ab", 32)+"}", "")
	g.fleet("signature", old, "generation: 2, image: {"+url+"os.raw.xz'}", "")
	g.fleet("short", old, "generation: 2, image: {file: /mnt/short.xz, insecure: true}", "")
	g.fleet("no-room", old, "generation: 2, image: {file: /mnt/os.raw.zst, insecure: true}", "")
	g.fleet("swapped", old, "generation: 2, image: {file: /mnt/os.raw, insecure: true}", "")
	for _, name := range []string{"first", "no-room"} {
		g.Write(name+"/rules/net.yaml", "name: net\nnics: {up: {}}\nnetwork: {lan: {type: ethernet, ports: up}}\n")
	}
	boot := g.Job(installJob+`
		modprobe virtio_net && udevadm settle
		nic=$(ls /sys/class/net | grep -vx lo) && ip link set $nic up && ip address add 10.0.2.15/24 dev $nic
		old=$(disk OLD) dirty=$(disk DIRTY)
		apply too-small
		rm /run/coreos-installer/osmet/*
		apply no-own-image
		apply first
		sum() { head -c 32M $1 | cksum; }
		sum $old > before
		for fleet in digest signature short no-room; do apply $fleet; done

		# Someone mounts the target while the image is being checked.
		mkdir /tmp/bin /tmp/m
		printf '#!/bin/sh\n/usr/bin/mount -o ro,noload %s /tmp/m\nexec /usr/bin/mount "$@"\n' ${old}4 > /tmp/bin/mount && chmod +x /tmp/bin/mount
		PATH=/tmp/bin:$PATH apply swapped
		umount /tmp/m
		sum $old > after

		# A copy of a mounted filesystem has a journal that wants replaying.
		mount ${old}3 /tmp/m && touch /tmp/m/new && sync && dd if=$old of=$dirty bs=1M count=32 iflag=direct conv=fsync status=none && umount /tmp/m
		udevadm settle
		try journal dumpe2fs -h ${dirty}3
		sum $dirty > dirty-before
		try plan piezo plan --fleet first -o json
		sum $dirty > dirty-after
	`, "ip=dhcp", "rd.znet=x")
	g.Start(boot).Wait()

	g.wantResult("too-small", 4, "does not fit")
	g.wantResult("no-own-image", 1, "cannot perform offline install", "nothing was written")
	g.wantResult("first", 0, "Appended network configuration")
	g.wantInstall("OLD", "first")
	g.wantFile("OLD", "boot", "/loader/entries/lab.conf", "console=ttyS0,115200n8", "a=b", "rd.znet=x")
	g.wantFile("OLD", "boot", "/ignition.firstboot", `"rd.neednet=1 ip=dhcp"`)
	g.wantFile("OLD", "boot", "/coreos-firstboot-network/lan.nmconnection", "[connection]")
	g.wantResult("digest", 1, "its sha256 is "+digest)
	g.wantResult("signature", 1, "signature is not one that coreos-installer accepts")
	g.wantResult("short", 1, "short.xz", "nothing was written")
	g.wantResult("no-room", 4, "second copy of the initramfs")
	g.wantResult("swapped", 4, "has changed since the plan was made")
	g.wantResult("journal", 0, "needs_recovery")
	g.wantResult("plan", 0, `"action": "keep"`)
	if g.Read("before") != g.Read("after") || g.Read("dirty-before") != g.Read("dirty-after") {
		t.Error("a disk has changed")
	}
	tinyUnchanged()
	largeUnchanged()
}
