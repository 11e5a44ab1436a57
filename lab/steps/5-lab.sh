# The folder that lab/build prints. Hard links, since a guest cannot follow a symbolic one out of its share.

build_lab() {
    ln "$kernel"/vmlinu? "$system/root.squashfs" "$quick/quick.img" "$small"/*.raw "$live"/* "$os/os.raw" \
        "$installer/bin/coreos-installer" .
}
step lab as=root kernel system quick small live os installer
