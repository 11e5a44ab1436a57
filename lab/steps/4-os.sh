# The OS that guests install: its initramfs, its OSTree deployment and its disk images.

# trim_modules ROOT keeps only the modules that guests use, which the kernel step has decompressed.
trim_modules() {
    find "$1/usr/lib/modules" \( -name '*.ko.xz' -o -type d -empty \) -delete
    depmod -b "$1" "$(ls "$1/usr/lib/modules")"
}

build_initramfs() {
    # The system's tree belongs to another step, so dracut works on a copy.
    cp -al "$system/root" .
    cp -r "$here/dracut" root/usr/lib/dracut/modules.d/99lab
    trim_modules root
    unshare -m sh -ec '
        mount -t proc proc root/proc
        chroot root dracut --quiet --force --no-hostonly --compress "zstd -9" --nostrip \
            --kver "$(ls root/usr/lib/modules)" --add lab \
            --omit "lvm btrfs dmraid nfs iscsi nbd cifs nvmf resume hwdb kernel-modules-extra systemd-networkd busybox i18n terminfo
                systemd-pcrphase systemd-battery-check virtfs lunmask usrmount virtiofs overlayfs overlay-root" \
            --drivers "nvme ahci sd_mod sr_mod mptsas xhci_pci usb_storage virtio_blk virtio_scsi virtio_net e1000e bonding 8021q bridge" \
            /tmp/initramfs.img' > /dev/null
    install -m644 root/tmp/initramfs.img .
    # An archive that is appended must start at a multiple of four bytes.
    truncate -s %4 initramfs.img
    rm -rf root
}
step initramfs as=root system dracut/ trim_modules

# trim_tree removes from the current folder what an installed guest does not need.
# Every megabyte costs time when the image is installed, and again when the root moves.
trim_tree() {
    rm -rf var/* dev/* run/* etc/{apt,ssl/certs,systemd/system/multi-user.target.wants/chrony.service} \
        usr/bin/{apt*,btrfs*,busybox,coreos-installer,crun,dpkg*,gpg*,ignition*,lshw,perl*,podman*,python*,rdcore,sqv,ssh,ssh-[ak]*,tpm2*,tss2*} \
        usr/sbin/{lvm,xfs_*} usr/libexec/podman usr/lib/{apt,dracut,file,podman,python*,udev/hwdb*,udev/rules.d/*lvm*} \
        usr/lib/systemd/{catalog,system-generators/{coreos,podman}*,user-generators} \
        usr/lib/x86_64-linux-gnu/{gconv,perl*,xtables,lib{apt,db-,icu,lvm2,netsnmp,perl,python,slang}*}
    find usr/share -mindepth 1 -maxdepth 1 ! -name dbus-1 -exec rm -rf {} +
    trim_modules .
}

build_deployment() {
    cp -al "$system/root" .
    mkdir root/work sysroot
    cp -al "$system/root" root/tree
    (cd root/tree && trim_tree && mv etc usr/)
    cp "$kernel/vmlinuz" "$initramfs/initramfs.img" root/tree/usr/lib/modules/*/
    # ostree freezes the filesystem that it deploys to, so that must be a private one.
    OSTREE_SYSROOT_DEBUG=mutable-deployments unshare -m sh -ec '
        mount -t proc proc root/proc
        mount -t tmpfs -o mode=755 tmpfs root/work
        chroot root sh -ec "
            ostree admin init-fs --modern /work
            ostree admin stateroot-init --sysroot=/work coreos
            ostree config --repo=/work/ostree/repo set sysroot.bootloader none
            ostree commit --repo=/work/ostree/repo --branch=lab --no-xattrs /tree
            ostree admin deploy --sysroot=/work --os=coreos lab" > /dev/null
        grep -oh "ostree=[^ ]*" root/work/boot/loader/entries/*.conf > karg
        rm -rf root/work/boot/*
        cp -aT root/work sysroot'
    rm -rf root
}
step deployment as=root kernel system initramfs trim_tree trim_modules

# os_image SECTOR_SIZE writes os.raw.
os_image() {
    local boot_mib root_mib deployed
    boot_files "$(< "$deployment/karg")" fsck.mode=skip
    cp "$kernel/vmlinuz" "$initramfs/initramfs.img" boot/
    # Debian's GRUB cannot read boot loader entries, so it runs this one as a script.
    cat > boot/grub2/grub.cfg <<'END'
function title { true; }
function options { linux /vmlinuz "$@"; initrd /initramfs.img; boot; }
# CONSOLE-SETTINGS-START
# CONSOLE-SETTINGS-END
if [ -f /ignition.firstboot ]; then
    source /ignition.firstboot
    set ignition_firstboot="ignition.firstboot $ignition_network_kcmdline"
fi
source /loader/entries/lab.conf
END
    # --copy-network needs room for a second initramfs.
    boot_mib=$(($(du -cm boot/* | tail -1 | cut -f1) + $(du -m boot/initramfs.img | cut -f1) + 24))
    # When the root moves, the same files must fit beside a LUKS header and the log of XFS, which needs 300 MiB in all.
    root_mib=$(($(du -sm "$deployment/sysroot" | cut -f1) + 128))
    disk_image os.raw "$1" $boot_mib $((root_mib > 320 ? root_mib : 320)) "$deployment/sysroot"
    # The top level is immutable, as on CoreOS. A grown root leaves its new inode tables unwritten, so the disk stays sparse.
    deployed=$(cd "$deployment/sysroot" && echo ostree/deploy/coreos/deploy/*.0)
    debugfs -w -f - "os.raw?offset=$(((5 + boot_mib) << 20))" > /dev/null 2>&1 <<END
set_inode_field $deployed flags 0x80010
set_super_value mount_opts noinit_itable
END
    rm -r boot
}

build_os() { os_image 512; }
step os as=root kernel initramfs deployment os_image put disk_image boot_files fast_kargs

build_os_4k() { os_image 4096; }
step os_4k as=root kernel initramfs deployment os_image put disk_image boot_files fast_kargs
