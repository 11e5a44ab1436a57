# What the lab takes from others: the host's packages, the installer, Ignition and Debian.

install_packages() {
    local missing packages=(
        qemu-system-x86 qemu-utils ovmf ipxe-qemu iproute2 mmdebstrap debian-archive-keyring gpg ca-certificates kmod
        gcc libc6-dev binutils pkg-config libssl-dev libzstd-dev liblzma-dev libblkid-dev
        fdisk e2fsprogs dosfstools mtools squashfs-tools xorriso cpio xz-utils zstd
        grub-common grub-pc-bin grub-efi-amd64-bin
    )
    command -v cargo > /dev/null || packages+=(cargo-web)
    command -v systemctl > /dev/null || packages+=(systemd)
    missing=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' |
        grep -vxFf - <(printf '%s\n' "${packages[@]}")) || return 0
    # shellcheck disable=SC2086
    flock "$cache/packages.lock" $sudo sh -ec '
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
            -o DPkg::Lock::Timeout=300 "$@"' - $missing
}

build_installer() {
    # A release build takes several times as long; this one still optimises the decompressors.
    CARGO_PROFILE_DEV_DEBUG=false cargo install coreos-installer@0.27.0 --features rdcore --locked --debug --root .
    local crate=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/coreos-installer-0.27.0)
    cp -r "${crate[0]}"/{systemd,scripts} .
}
step installer

# As old as the installer of RHCOS 4.13. Only slow tests ask for it.
build_old_installer() {
    CARGO_PROFILE_DEV_DEBUG=false nice -n 19 cargo install coreos-installer@0.17.0 --locked --debug --root .
}
step old_installer

# Debian's own Ignition stops at spec 3.3.
build_ignition() {
    local pkg=github.com/coreos/ignition/v2/internal
    export GOWORK=off GOFLAGS=-buildvcs=false CGO_ENABLED=1
    go mod init lab
    go get $pkg@v2.24.0
    go build -o ignition -ldflags "-s -w -X $pkg/version.Raw=2.24.0 -X $pkg/distro.selinuxRelabel=false" $pkg
}
step ignition

build_debian() {
    INITRD=No unshare -m mmdebstrap --variant=apt \
        --dpkgopt='path-exclude=/usr/share/'{man,doc,locale}'/*' --dpkgopt=force-unsafe-io \
        --include=linux-image-amd64,dracut,dracut-network,systemd,systemd-sysv,udev,kmod,dbus,login,passwd \
        --include=ignition,podman,crun,network-manager,iproute2,ca-certificates,curl,gpg,zstd,xz-utils,chrony \
        --include=util-linux,fdisk,gdisk,e2fsprogs,dosfstools,xfsprogs,kpartx,multipath-tools,lvm2,mdadm,cryptsetup \
        --include=dmidecode,efibootmgr,lshw,lldpd,ethtool,jq,procps,time,busybox,libssl3t64 \
        --include=ostree,ostree-boot,openssh-server,btrfs-progs,systemd-cryptsetup \
        --include=clevis,clevis-luks,clevis-tpm2,clevis-systemd,clevis-dracut,tpm2-tools \
        trixie root
}
step debian as=root
