# The files for whole boots, with systemd and Ignition: PXE, ISO and the OS image.

build_initramfs() {
    # The system's tree is another step's, so dracut works on a copy.
    cp -a "$system/root" .
    install "$ignition/ignition" root/usr/lib/dracut/modules.d/30ignition/
    cp -r "$here/dracut" root/usr/lib/dracut/modules.d/40lab
    unshare -m sh -ec '
        mount -t proc proc root/proc
        chroot root dracut --quiet --force --no-hostonly --compress "zstd -3" --nostrip \
            --kver "$(ls root/usr/lib/modules)" --add lab \
            --omit "multipath lvm mdraid crypt dmraid nfs iscsi nbd cifs nvmf resume hwdb kernel-modules-extra systemd-networkd busybox" \
            --drivers "nvme ahci sd_mod sr_mod mptsas xhci_pci usb_storage virtio_blk virtio_scsi virtio_net e1000e bonding 8021q bridge" \
            /tmp/initramfs.img'
    install -m644 root/tmp/initramfs.img .
    # Whatever is joined on must start at a multiple of four bytes.
    truncate -s %4 initramfs.img
    rm -rf root
}
step initramfs as=root system ignition dracut/

build_live() {
    mkdir -p live/etc/coreos rootfs iso/{images,coreos,boot/grub}
    touch live/etc/coreos-live-initramfs
    echo '{"installer-config": true, "live-initrd-network": true}' | tee iso/coreos/features.json > live/etc/coreos/features.json
    cat <(archive live) "$initramfs/initramfs.img" > live-initramfs.img
    cp "$system/root.squashfs" rootfs/
    archive rootfs > live-rootfs.img

    local label=lab-live head=$'menuentry live {\nlinux /images/vmlinuz ' size=1024 kargs
    kargs="coreos.liveiso=$label ignition.firstboot ignition.platform.id=metal console=ttyS0,115200n8 $(fast_kargs)"
    cp "$kernel/vmlinuz" "$system/root.squashfs" iso/images/
    cp live-initramfs.img iso/images/initrd.img
    truncate -s 256K iso/images/ignition.img
    # The kernel arguments, a newline, then padding that GRUB reads as a comment.
    printf '%s%s\n%s\ninitrd /images/initrd.img /images/ignition.img\n}\ntimeout=0\n' "$head" "$kargs" \
        "$(printf '#%.0s' $(seq $((size - ${#kargs} - 1))))" > iso/boot/grub/grub.cfg
    printf '{"default": "%s", "size": %d, "files": [{"path": "boot/grub/grub.cfg", "offset": %d}]}' \
        "$kargs" $size ${#head} > iso/coreos/kargs.json
    grub-mkrescue -o live.iso iso -- -volid $label -report_about SORRY
    rm -rf live rootfs iso
}
step live kernel system initramfs archive fast_kargs

build_os() {
    boot_files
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
    disk_image os.raw 512 $(($(du -sm boot | cut -f1) * 2 + 32)) $(($(du -sm "$system/root" | cut -f1) + 128)) "$system/root"
    rm -r boot
}
step os as=root kernel system initramfs put disk_image boot_files fast_kargs
