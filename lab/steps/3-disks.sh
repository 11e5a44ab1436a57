# Disk images with CoreOS's partitions, labels and factory ids.

# put FILE OFFSET writes its input into FILE at that byte.
put() { dd of="$1" bs=1M seek="$2" oflag=seek_bytes conv=notrunc,sparse iflag=fullblock status=none; }

# disk_image FILE SECTOR_SIZE BOOT_MIB ROOT_MIB ROOT_DIR takes the boot filesystem from ./boot.
disk_image() {
    local file=$1 sector=$2 boot=$3 root=$4 mib=$(((1 << 20) / $2))
    local modules=(part_gpt ext2 fat search configfile linux test normal true serial terminal echo halt probe)
    truncate -s $((5 + boot + root + 1))M "$file"
    cat > table <<END
label: gpt
label-id: 00000000-0000-4000-a000-000000000001
start=$mib, size=$mib, name=BIOS-BOOT, type=21686148-6449-6E6F-744E-656564454649
start=$((2 * mib)), size=$((3 * mib)), name=EFI-SYSTEM, type=U
start=$((5 * mib)), size=$((boot * mib)), name=boot, type=L
start=$(((5 + boot) * mib)), size=$((root * mib)), name=root, type=L
END
    printf 'I\ntable\nw\n' | fdisk -b "$sector" "$file" > /dev/null
    # With a checksum seed, the first boot can change a filesystem's UUID without rewriting it.
    mkfs.ext4 -q -F -b 4096 -O metadata_csum_seed -L boot -U 96d15588-3596-4b3c-adca-a2ff7279ea63 -d boot \
        -E offset=$((5 << 20)) "$file" "${boot}M"
    mkfs.ext4 -q -F -b 4096 -O metadata_csum_seed -i 32768 -L root -U 910678ff-f77e-4a7d-8d53-86f2ac47a823 -d "$5" \
        -E offset=$(((5 + boot) << 20)) "$file" "${root}M"

    printf 'search --label boot --set root\nconfigfile /grub2/grub.cfg\n' > early.cfg
    mkdir -p EFI/{BOOT,fedora}
    grub-mkimage -O x86_64-efi -p / -c early.cfg -o EFI/BOOT/BOOTX64.EFI "${modules[@]}"
    cp EFI/BOOT/BOOTX64.EFI EFI/fedora/shimx64.efi
    cp early.cfg EFI/fedora/grub.cfg
    echo 'shimx64.efi,Fedora,,This is the boot entry for Fedora' | iconv -t UTF-16 > EFI/fedora/BOOTX64.CSV
    mkfs.fat -C -S "$sector" -n EFI-SYSTEM esp.img 3072 > /dev/null
    mcopy -s -i esp.img EFI ::
    put "$file" $((2 << 20)) < esp.img

    # BIOS: GRUB's first sector points at sector 2048, and that one at 2049.
    grub-mkimage -O i386-pc -p / -c early.cfg -o core.img "${modules[@]}" biosdisk
    head -c 440 /usr/lib/grub/i386-pc/boot.img | put "$file" 0
    put "$file" $((1 << 20)) < core.img
    printf '\x00\x08' | put "$file" 92
    printf '\x01\x08' | put "$file" $(((1 << 20) + 500))
    rm -r table early.cfg EFI esp.img core.img
}

# boot_files KARG... fills ./boot with the files that the installer edits, except the initramfs.
boot_files() {
    mkdir -p boot/{grub2,loader/entries}
    touch boot/ignition.firstboot
    cat > boot/loader/entries/lab.conf <<END
title Lab
options $* ignition.platform.id=metal $(fast_kargs) \$ignition_firstboot
linux /vmlinuz
initrd /initramfs.img
END
}

# fast_kargs prints kernel arguments that make emulation faster and timeouts longer.
# With addresses fixed, QEMU translates a library only once.
# OpenSSL is twice as fast without vector instructions.
fast_kargs() {
    echo quiet mitigations=off nokaslr norandmaps lsm=capability cryptomgr.notests init_on_alloc=0 no_timer_check \
        OPENSSL_ia32cap=0:0 systemd.default_timeout_start_sec=900 systemd.default_device_timeout_sec=900
}

# Images that install in seconds. Their GRUB says that it was started, and powers off.
build_small() {
    boot_files rw
    echo | tee boot/vmlinuz > boot/initramfs.img
    cat > boot/grub2/grub.cfg <<'END'
serial
terminal_output serial
# CONSOLE-SETTINGS-START
# CONSOLE-SETTINGS-END
echo "lab: the small image has started"
halt
END
    mkdir root
    disk_image small.raw 512 10 8 root
    disk_image small-4k.raw 4096 10 8 root
}
step small put disk_image boot_files fast_kargs
