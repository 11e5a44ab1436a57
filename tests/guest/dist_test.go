package guest

import (
	"encoding/json"
	"os"
	"runtime"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

// wantImage checks an OCI archive, whose layers are compressed.
func (s *site) wantImage(archive, arch string) {
	s.t.Helper()
	info, err := os.Stat(s.path(archive))
	s.check(err)
	s.t.Logf("the %s image is %.2f MB", arch, float64(info.Size())/1e6)
	if info.Size() > 12e6 {
		s.t.Error("that is more than 12 MB")
	}
	var image struct {
		Architecture string
		Labels       map[string]string
	}
	s.check(json.Unmarshal([]byte(s.sh(`skopeo inspect --tmpdir=. "oci-archive:$1"`, archive)), &image))
	if image.Architecture != arch || image.Labels["org.opencontainers.image.version"] == "" {
		s.t.Errorf("%s is %+v", archive, image)
	}
}

func TestImage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.buildImage()
	s.sh(`buildah push -q localhost/piezo oci-archive:image.tar
		root=$(buildah mount "$(buildah from localhost/piezo)")
		chroot "$root" /usr/bin/piezo version
		test -k "$root/tmp"
		test "$(grep -c BEGIN "$root/etc/ssl/certs/ca-certificates.crt")" -gt 100`)
	s.wantImage("image.tar", runtime.GOARCH)

	// Each way to carry it: from the local store by either tool, and as a file.
	s.writeFleet(mediaRow, "")
	s.sh(`mkdir only; ln -s "$(command -v podman)" only; piezo=$(command -v piezo)
		PATH=$PWD/only $piezo live ignition --fleet fleet --embed --out podman.ign
		piezo live ignition --fleet fleet --embed --out skopeo.ign
		piezo live ignition --fleet fleet --embed --out file.ign --agent-image oci-archive:image.tar
		for way in podman skopeo file; do
			grep -o 'agent.tar",[^}]*' $way.ign | sed 's/.*base64,//; s/"//' | base64 -d > $way.tar
		done`)
	for _, archive := range []string{"podman.tar", "skopeo.tar", "file.tar"} {
		s.wantImage(archive, runtime.GOARCH)
	}
}

// coreos-installer must find in piezo's media what it would have put there itself.
func TestInstallerReadsTheMedia(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.writeFleet(mediaRow, "")
	s.write("static", "[connection]\nid=static\n")
	s.useBinary()
	s.sh(`ln -s "$1" live.iso
		flags=(--fleet fleet --embed=fleet --agent-image registry.example.com/piezo:1 --network-keyfile static)
		piezo live pxe --out www "${flags[@]}"
		cmp <(coreos-installer pxe ignition unwrap www/piezo.img) <(piezo live ignition "${flags[@]}")
		coreos-installer pxe network unwrap www/piezo.img | grep id=static

		piezo live iso live.iso --out new.iso --karg 'piezo.fleet=https://a/b.git#c' "${flags[@]}"
		coreos-installer iso ignition show new.iso | grep data:
		coreos-installer iso network extract new.iso | grep id=static
		coreos-installer iso kargs show new.iso | grep 'piezo.fleet=https://a/b.git#c'
		test "$(stat -c %a new.iso)" = 600

		refuses() {
			local code=0
			piezo live iso "$2" --out "$3" "${flags[@]}" 2> error || code=$?
			cat error; test $code = 2; grep "$1" error; test ! -e bad.iso
		}
		refuses 'already customised' new.iso bad.iso
		refuses 'both the input and the output' new.iso new.iso
		refuses 'not a CoreOS Live ISO' ca.crt bad.iso
		head -c 100K /dev/urandom > fleet/blob
		piezo live iso live.iso --out new.iso "${flags[@]}"
		head -c 300K /dev/urandom > fleet/blob
		piezo live iso live.iso --out new.iso "${flags[@]}"
		cmp <(coreos-installer iso ignition show new.iso) <(piezo live ignition "${flags[@]}")
		piezo live pxe --out www "${flags[@]}"
		cmp <(coreos-installer pxe ignition unwrap www/piezo.img) <(piezo live ignition "${flags[@]}")
		refuses 'already customised' new.iso bad.iso
		test -z "$(find . -name '.piezo-*')"`, lab.File(t, "live.iso"))
}

// Both builds are of the last commit, so that work in progress does not set them apart.
func TestDist(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s := newSite(t)
	s.sh(`git clone -q "file://$ROOT" first; make -C first dist
		sed s,/images,/other, storage.conf > other.conf
		(umask 077; git clone -q "file://$PWD/first" second; CONTAINERS_STORAGE_CONF=$PWD/other.conf make -C second dist)
		cmp {first,second}/dist/SHA256SUMS
		(cd first/dist; sha256sum --check SHA256SUMS)
		for arch in amd64 arm64; do cp first/dist/*-$arch.oci.tar $arch.tar; done
		mkdir unpacked; tar -xzf first/dist/*-amd64.tar.gz -C unpacked --strip-components=1
		(cd second; CGO_ENABLED=0 GOBIN=$PWD/../installed go install -trimpath ./cmd/piezo)
		rm -rf first second`)
	s.wantImage("amd64.tar", "amd64")
	s.wantImage("arm64.tar", "arm64")

	g := lab.NewGuest(t, inspect.Facts{
		System: inspect.System{Serial: "7XK2P93"},
		Disks:  []inspect.Disk{{Name: "disk", Transport: "nvme", Size: 240e9, Serial: "DISK"}},
	})
	s.sh(`cp -r unpacked installed "$1"`, g.Share)
	s.sh(`for way in unpacked installed; do (
			cd "$1/$way"; mkdir fleet; cd fleet
			../piezo init
			printf 'name: lab\ninstall: {image: {file: /lab/small.raw, insecure: true}}\n' > rules/lab.yaml
			printf 'serial,hostname\n7XK2P93,%s\n' $way > machines.csv
			../piezo check
			../piezo live pxe --out ../www --embed --agent-image "oci-archive:$2"
		) done`, g.Share, s.path("amd64.tar"))
	g.Run(`for way in unpacked installed; do
		wipefs -qa "$(disk DISK)"; udevadm settle
		try $way $way/piezo install --fleet $way/fleet --after stay
	done`)
	for _, way := range []string{"unpacked", "installed"} {
		wantTexts(t, way, g.Result(way).String(), "exit status 0", "INF installed", "hostname="+way)
	}
}
