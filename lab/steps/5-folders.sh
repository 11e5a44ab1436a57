# The folders that lab/build prints. Hard links, since a guest cannot follow a symbolic one out of its share.

build_lab_quick() {
    ln "$kernel"/vmlinu? "$system/root.squashfs" "$quick/quick.img" "$small"/*.raw "$installer/bin/coreos-installer" .
}
step lab_quick as=root kernel system quick small installer

build_lab_all() { ln "$lab_quick"/* "$live"/* "$os/os.raw" .; }
step lab_all as=root lab_quick live os
