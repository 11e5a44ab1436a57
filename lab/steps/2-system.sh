# The root filesystem that every guest runs, and its kernel.

# archive DIR prints an uncompressed initrd of DIR's files.
archive() { (cd "$1" && find . -mindepth 1 | cpio --quiet -o -H newc); }

# module_files ROOT NAME... prints the modules' files, each after those it needs.
module_files() {
    modprobe -d "$1" -S "$(ls "$1/usr/lib/modules")" -C /dev/null --show-depends -a "${@:2}" |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }'
}

# Under emulation, a module costs more to decompress and verify than to run.
build_kernel() {
    local offset file
    cp "$debian"/root/boot/vmlinuz-* vmlinuz
    offset=$(grep -aobP -m1 '\x28\xb5\x2f\xfd' vmlinuz | sed -n '1s/:.*//p')
    # zstd complains of the bytes that follow the kernel.
    tail -c +$((offset + 1)) vmlinuz | zstd -dcq > vmlinux 2> /dev/null || true
    readelf -n vmlinux | grep Xen > /dev/null

    mkdir -p usr/lib && ln -s usr/lib lib
    cp -a "$debian/root/usr/lib/modules" usr/lib/
    for file in $(module_files . 9p 9pnet_virtio loop squashfs overlay ext4 xfs vfat nls_cp437 nls_ascii isofs efivarfs \
        nvme ahci sd_mod sr_mod sg mptsas xhci_pci usb_storage uas virtio_blk virtio_scsi virtio_net e1000e \
        bonding 8021q bridge veth dm_multipath dm_service_time dm_crypt raid1 configfs autofs4); do
        xz -d "$file"
        objcopy -R .BTF "${file%.xz}"
    done
    cd usr/lib/modules/*/kernel
    rm -rf sound arch/x86/{kvm,events} drivers/{gpu,media,staging,iio,comedi,hwmon,input,watchdog,edac,powercap,net/wireless}
    find drivers/net/ethernet -type f ! -path '*/intel/*' -delete
    find . \( -name 'lpc_ich.*' -o -name 'i2c-i801.*' -o -name 'button.*' -o -name 'qemu_fw_cfg.*' \) -delete
    cd "$OLDPWD"
    depmod -b . "$(ls usr/lib/modules)"
}
step kernel debian module_files

build_system() {
    cp -a "$debian/root" .
    rm -rf root/usr/lib/modules root/boot/* root/etc/{hostname,resolv.conf} root/usr/lib/dracut/modules.d/30ignition/ignition
    cp -r "$kernel/usr/lib/modules" root/usr/lib/
    cp -r "$here"/system/. root/

    install "$installer/bin/coreos-installer" root/usr/bin/
    install "$installer"/scripts/* root/usr/libexec/
    install -m644 "$installer"/systemd/*.{service,target} root/usr/lib/systemd/system/
    install "$installer/systemd/coreos-installer-generator" root/usr/lib/systemd/system-generators/

    # The installer's guard against old arrays goes where Fedora's mdadm looks.
    mkdir -p root/etc/mdadm.conf.d && ln -s ../mdadm.conf.d root/etc/mdadm/mdadm.conf.d

    chroot root useradd --create-home --shell /bin/bash core
    # Skip systemd's first-boot work, which takes a minute under emulation.
    : > root/etc/machine-id
    rm -rf root/etc/systemd/system/{timers,sockets,sysinit,default,multi-user}.target.wants
    systemctl -q --root root enable NetworkManager.service chrony.service lab-boot.service
    touch root/{etc,var}/.updated
    mksquashfs root root.squashfs -quiet -no-progress -comp lz4
}
step system as=root debian kernel installer system/

build_quick() {
    local file
    mkdir -p initrd/{bin,modules}
    cp "$here"/quick/* initrd/
    cp "$debian/root/usr/bin/busybox" initrd/bin/
    cd "$debian/root"
    cp -L --parents lib64/ld-linux-x86-64.so.2 lib/x86_64-linux-gnu/lib{c.so.6,resolv.so.2} "$OLDPWD/initrd"
    cd "$OLDPWD"
    for file in $(module_files "$kernel" 9p 9pnet_virtio loop squashfs overlay); do
        cp "$file" initrd/modules/
        echo "${file##*/}" >> initrd/modules/order
    done
    archive initrd > quick.img
}
step quick debian kernel quick/ archive module_files
