# The live system: its root, the osmet file that it installs from, and its PXE files and ISO.

# An --offline install rebuilds the OS image from the OSTree objects in this root.
build_squashfs() {
    cp -al "$system/root" .
    cp -al root/etc root/usr/
    mkdir root/sysroot/ostree
    cp -al "$deployment/sysroot/ostree/repo" root/sysroot/ostree/
    mksquashfs root root.squashfs -quiet -no-progress -comp lz4
    rm -rf root
}
step squashfs as=root system deployment

# pack_osmet IMAGE SECTOR_SIZE OUTPUT runs in a quick guest, because the installer packs only a block device.
pack_osmet() {
    mkdir job
    echo "coreos-installer pack osmet --fast --description Lab --checksum $(sha256sum < "$1" | cut -c-64) --output $3 /dev/vda" > job/.job
    qemu-system-x86_64 -nodefaults -no-reboot -display none -serial file:console -machine q35 -cpu Nehalem -m 1024 \
        -kernel "$kernel/vmlinux" -initrd "$quick/quick.img" -append "console=ttyS0 panic=-1 $(fast_kargs)" \
        -drive "if=none,id=os,format=raw,readonly=on,file=${1//,/,,}" \
        -device "virtio-blk-pci,drive=os,logical_block_size=$2,physical_block_size=$2" \
        -virtfs "local,security_model=none,readonly=on,mount_tag=lab,path=${squashfs//,/,,}" \
        -virtfs local,security_model=none,readonly=on,mount_tag=bin,path=job \
        -virtfs local,security_model=none,mount_tag=job,path=job
    grep -qsx 0 job/.status || { cat console && return 1; }
    install -m644 "job/$3" .
    rm -r job console
}

build_osmet() { pack_osmet "$os/os.raw" 512 os.osmet; }
step osmet os kernel quick squashfs pack_osmet fast_kargs

# Only slow tests ask for this one.
build_osmet_4k() { pack_osmet "$os_4k/os.raw" 4096 os-4k.osmet; }
step osmet_4k os_4k kernel quick squashfs pack_osmet fast_kargs

build_live() {
    mkdir -p live/etc/coreos rootfs iso/{images,coreos,boot/grub}
    touch live/etc/coreos-live-initramfs
    echo '{"installer-config": true, "live-initrd-network": true}' | tee iso/coreos/features.json > live/etc/coreos/features.json
    cat <(archive live) "$initramfs/initramfs.img" > live-initramfs.img
    cp "$squashfs/root.squashfs" "$osmet/os.osmet" rootfs/
    archive rootfs > live-rootfs.img

    local label=lab-live head=$'menuentry live {\nlinux /images/vmlinuz ' size=1024 kargs
    kargs="coreos.liveiso=$label ignition.firstboot ignition.platform.id=metal console=ttyS0,115200n8 $(fast_kargs)"
    cp "$kernel/vmlinuz" rootfs/* iso/images/
    cp live-initramfs.img iso/images/initrd.img
    truncate -s 256K iso/images/ignition.img
    # The kernel arguments, a newline, then padding that GRUB reads as a comment.
    printf '%s%s\n%s\ninitrd /images/initrd.img /images/ignition.img\n}\ntimeout=0\n' "$head" "$kargs" \
        "$(printf '#%.0s' $(seq $((size - ${#kargs} - 1))))" > iso/boot/grub/grub.cfg
    printf '{"default": "%s", "size": %d, "files": [{"path": "boot/grub/grub.cfg", "offset": %d}]}' \
        "$kargs" $size ${#head} > iso/coreos/kargs.json
    # An HFS+ partition would have the same label, and be mistaken for the ISO on a USB stick.
    grub-mkrescue -o live.iso iso -- -volid $label -hfsplus off -report_about SORRY
    rm -rf live rootfs iso
}
step live kernel squashfs initramfs osmet archive fast_kargs
