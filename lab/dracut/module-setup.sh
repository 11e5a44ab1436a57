#!/bin/bash
# The lab's counterpart of the dracut modules that CoreOS puts around Ignition.

check() { return 255; }
depends() { echo ignition network-manager ostree mdraid multipath systemd-cryptsetup clevis clevis-pin-{sss,tang,tpm2}; }
installkernel() { instmods squashfs overlay loop isofs ext4 xfs vfat nls_cp437 nls_ascii raid0 raid1 xts algif_skcipher; }

install() {
    local file unit
    inst_multiple awk basename chattr chmod cmp cp cpio dd dirname find findmnt head ip jq mkdir realpath resize2fs sfdisk sg_inq \
        sort tail tee touch tr tune2fs uniq wc xfs_growfs populate-var rdcore /usr/bin/{clevis,tpm2}* /usr/lib/udev/kpartx_id \
        /usr/lib/ignition/base.d/* "$systemdsystemunitdir"/{emergency,multipathd,systemd-udev-trigger}.service.d/*
    # Debian's names for these rules differ from those that dracut looks for.
    inst_rules 55-scsi-sg3_id.rules 58-scsi-sg3_symlink.rules 55-dm.rules 56-dm-{mpath,parts}.rules 60-{kpartx,multipath}.rules \
        60-persistent-storage-dm.rules 68-del-part-nodes.rules 95-dm-notify.rules 99-z-dm-mpath-late.rules {59,90}-lab.rules
    for file in "$moddir"/bin/*; do inst_script "$file" "/usr/bin/${file##*/}"; done
    inst_script "$moddir/lab-generator" "$systemdutildir/system-generators/lab-generator"
    inst_script "$moddir/cryptsetup" /usr/local/sbin/cryptsetup
    cp "$moddir/ignition-kargs-helper" "$initdir/usr/sbin/"
    cp -r "$moddir"/units/* "$initdir$systemdsystemunitdir/"
    cp -r "$systemdsystemunitdir/emergency.service.d" "$initdir$systemdsystemunitdir/dracut-emergency.service.d"
    for unit in lab-{config,network,live,populate,finish}.service; do
        ln -s "../$unit" "$initdir$systemdsystemunitdir/ignition-complete.target.requires/"
    done
    for unit in lab-{save,restore,var}.service; do
        ln -s "../$unit" "$initdir$systemdsystemunitdir/ignition-diskful.target.requires/"
    done
    # As on CoreOS, multipath is off until rd.multipath=default writes this file.
    rm -f "$initdir/etc/multipath.conf" "$initdir"/var/lib/dracut/hooks/cleanup/*-needshutdown.sh
}
