#!/bin/bash
# The glue that CoreOS puts around Ignition, reduced to what piezo can observe.

check() { return 255; }
depends() { echo ignition network-manager; }
installkernel() { instmods squashfs overlay loop isofs ext4 xfs vfat nls_cp437 nls_ascii raid0 raid1; }

install() {
    inst_multiple chroot cp mkdir mount umount touch sort ip e2fsck tune2fs mdadm
    inst_rules 63-md-raid-arrays.rules
    inst_script "$moddir/is-live-image" /usr/bin/is-live-image
    inst_script "$moddir/lab-stage" /usr/bin/lab-stage
    for unit in lab-{config,network,sysroot,finish}.service; do
        inst_simple "$moddir/$unit" "$systemdsystemunitdir/$unit"
        $SYSTEMCTL -q --root "$initdir" add-requires ignition-complete.target "$unit"
    done
}
