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
        bonding 8021q bridge veth dm_multipath dm_service_time dm_round_robin scsi_dh_alua dm_crypt xts algif_skcipher raid0 raid1 configfs autofs4); do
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

# Debian with the installer, Ignition and CoreOS's top-level folders.
build_system() {
    cp -a "$debian/root" .
    cp -r "$here"/system/. root/
    cd root
    rm -rf usr/lib/{modules,cni} usr/libexec/podman/podman-testing boot/* vmlinuz* etc/{hostname,resolv.conf} \
        var/{cache,log}/* var/lib/{apt,dpkg,ucf} usr/lib/dracut/modules.d/30ignition/ignition
    cp -r "$kernel/usr/lib/modules" usr/lib/

    install "$ignition/ignition" usr/lib/dracut/modules.d/30ignition/
    install --strip "$installer"/bin/{coreos-installer,rdcore} usr/bin/
    install "$installer"/scripts/* usr/libexec/
    install -m644 "$installer"/systemd/*.{service,target} usr/lib/systemd/system/
    install "$installer/systemd/coreos-installer-generator" usr/lib/systemd/system-generators/

    # The installer turns off old arrays with a file in the folder that Fedora's mdadm reads.
    mkdir -p etc/mdadm.conf.d && ln -s ../mdadm.conf.d etc/mdadm/mdadm.conf.d

    chroot . sh -ec 'groupadd --system wheel; groupadd --system docker'
    cp etc/{passwd,group} usr/lib/
    rm -rf home media mnt opt root srv usr/local
    ln -s var/{home,mnt,opt,srv} run/media sysroot/ostree .
    ln -s var/roothome root
    ln -s ../var/usrlocal usr/local
    mkdir sysroot
    usr/bin/populate-var .

    # Skip systemd's first-boot work, which takes a minute under emulation, and all that no test needs.
    : > etc/machine-id
    touch {etc,var}/.updated
    rm -rf etc/systemd/system/{timers,sockets,sysinit,default,multi-user}.target.wants
    systemctl -q --root . enable NetworkManager.service chrony.service multipathd.service ssh.socket lab-boot.service
    systemctl -q --root . mask {mdmonitor,getty@tty1,systemd-random-seed,systemd-journal-flush,modprobe@{configfs,drm,efi_pstore,fuse}}.service
    rm -f usr/share/dbus-1/system-services/org.freedesktop.{hostname1,nm_dispatcher}.service
    cd usr/lib
    # Setting up a service's sandbox takes seconds under emulation.
    sed -i -E '/^(SystemCall|Protect|Private|Restrict|Device|IPAddress|MemoryDeny|LockPersonality|ImportCredential)[A-Za-z]*=/d' \
        systemd/system/{systemd-{journald,udevd,logind},NetworkManager,chrony}.service
    rm -r systemd/system/systemd-udevd.service.d
    rm systemd/system/multi-user.target.wants/systemd-logind.service \
        systemd/system/sysinit.target.wants/{*.mount,*.automount,ldconfig.service} \
        systemd/system/sysinit.target.wants/systemd-{binfmt,firstboot,hwdb-update,journal-catalog-update,sysusers,update-done}.service \
        systemd/system/sysinit.target.wants/systemd-{pcr,tpm2}* \
        systemd/system-generators/systemd-{gpt-auto,hibernate-resume,integritysetup,rc-local,run,ssh,system-update,sysv,tpm2,veritysetup}-generator \
        tmpfiles.d/{home,provision,tpm2-tss-fapi,x11}.conf udev/rules.d/60-tpm-udev.rules
}
step system as=root debian kernel installer ignition system/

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
