# What scripts/image and scripts/dist share. Nothing here depends on the time,
# the user or the checkout's path, so the same commit gives the same bytes.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
umask 022
export CGO_ENABLED=0 LC_ALL=C

version=${VERSION:-$(git describe --tags --always --dirty 2> /dev/null || echo devel)}
revision=$(git rev-parse HEAD 2> /dev/null || true)
epoch=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2> /dev/null || echo 0)}
native=$(go env GOHOSTARCH)

builder=$(command -v buildah podman | head -n 1 || true)
if [ -z "$builder" ]; then
    echo "building the image needs buildah or podman; install one" >&2
    exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/root/{etc/ssl/certs,tmp}
chmod 1777 "$work/root/tmp"
go run -trimpath ./scripts/roots > "$work/root/etc/ssl/certs/ca-certificates.crt"

# build ARCH: the binary as $work/ARCH/piezo, and the image as localhost/piezo:ARCH.
build() {
    GOOS=linux GOARCH=$1 go build -trimpath -buildvcs=false \
        -ldflags "-s -w -X main.version=$version" -o "$work/$1/piezo" ./cmd/piezo
    "$builder" build --quiet --format=oci --isolation=chroot --identity-label=false --timestamp="$epoch" \
        --platform="linux/$1" --build-arg="TARGETARCH=$1" --build-arg="VERSION=$version" --build-arg="REVISION=$revision" \
        --file=Containerfile --tag="localhost/piezo:$1" "$work" > /dev/null
}
