# The folder that lab/build prints. It has hard links, because a guest cannot follow a symbolic one out of its share.

build_lab() {
    ln "$kernel"/vmlinu? "$squashfs/root.squashfs" "$quick/quick.img" "$small"/*.raw "$live"/* "$os/os.raw" \
        "$osmet/os.osmet" "$installer/bin/coreos-installer" .
    install "$here/first-boot" .
    basename "$deployment"/sysroot/ostree/deploy/coreos/deploy/*.0 > deployment
}
step lab as=root kernel squashfs quick small live deployment os osmet installer ./first-boot
