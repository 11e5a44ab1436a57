package images

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/coreos/ignition/v2/config/v3_2"
	"github.com/vincent-petithory/dataurl"
	"pgregory.net/rapid"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/systemd"
)

const image = "registry.example.com:5000/infra/piezo:1"

var pxe = PXE{Kernel: "vmlinuz", Initramfs: "initramfs.img", Rootfs: "rootfs.img"}

type written struct {
	text string
	mode int
}

// apply reads a config as Ignition does, and returns its files and units by name.
func apply(t rapid.TB, live *Live) map[string]written {
	t.Helper()
	data, err := live.Ignition()
	if err != nil {
		t.Fatal(err)
	}
	config, report, err := v3_2.Parse(data)
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("Ignition says %v: %s", err, report)
	}
	all := map[string]written{}
	for _, file := range config.Storage.Files {
		contents, err := dataurl.DecodeString(*file.Contents.Source)
		if err != nil {
			t.Fatal(err)
		}
		all[file.Path] = written{string(contents.Data), *file.Mode}
	}
	for _, link := range config.Storage.Links {
		all[link.Path] = written{text: "-> " + link.Target}
	}
	for _, unit := range config.Systemd.Units {
		all[unit.Name] = written{text: *unit.Contents}
	}
	return all
}

func TestSettingsAreStoredInPrivateFiles(t *testing.T) {
	got := apply(t, &Live{
		AgentImage:   image + "@sha256:" + strings.Repeat("ab", 32),
		RegistryAuth: []byte("auth"), CA: []byte("pem"),
		Proxy: "http://me:p$a\"s%25s@proxy:3128", NoProxy: ".lan",
		Keyfiles: []File{{"a.nmconnection", []byte("[connection]\n")}},
		Flags: []Flag{
			{Name: "fleet", Value: "https://me:token@git.example.com/a b%i$x.git#main"},
			{Name: "age-key", File: []byte("one")}, {Name: "age-key", File: []byte{0xff, 0}},
		},
		Fleet: fstest.MapFS{
			"0/fleet.yaml": {Data: []byte("name: é 100%\n")},
			"0/run":        {Data: []byte("#!/bin/sh"), Mode: 0o755},
			"0/empty":      {},
			"0/link":       {Data: []byte("run"), Mode: fs.ModeSymlink},
		},
	})
	want := map[string]written{
		"piezo.service":      {text: systemd.Agent},
		"piezo-pull.service": {text: systemd.Pull},
		"/etc/piezo/live.sh": {systemd.Script, 0o644},
		"/etc/piezo/units.env": {`PIEZO_IMAGE="` + image + "@sha256:" + strings.Repeat("ab", 32) + `"
REGISTRY_AUTH_FILE="/etc/piezo/registry-auth.json"
HTTPS_PROXY="http://me:p\$a\"s%25s@proxy:3128"
HTTP_PROXY="http://me:p\$a\"s%25s@proxy:3128"
NO_PROXY=".lan"
`, 0o600},
		"/etc/piezo/install.flags": {`--fleet=https://me:token@git.example.com/a b%i$x.git#main
--age-key=/etc/piezo/age-key.1
--age-key=/etc/piezo/age-key.2
--ca=/etc/piezo/ca/ca.crt
--embedded=/etc/piezo/fleet
`, 0o600},
		"/etc/piezo/registry-auth.json": {"auth", 0o600},
		"/etc/piezo/ca/ca.crt":          {"pem", 0o644},
		"/etc/piezo/age-key.1":          {"one", 0o600},
		"/etc/piezo/age-key.2":          {"\xff\x00", 0o600},
		"/etc/piezo/fleet/0/fleet.yaml": {"name: é 100%\n", 0o600},
		"/etc/piezo/fleet/0/run":        {"#!/bin/sh", 0o700},
		"/etc/piezo/fleet/0/empty":      {"", 0o600},
		"/etc/piezo/fleet/0/link":       {text: "-> run"},

		"/etc/NetworkManager/system-connections/a.nmconnection": {"[connection]\n", 0o600},
	}
	for name, file := range want {
		if got[name] != file {
			t.Errorf("%s is %+v, want %+v", name, got[name], file)
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d entries, want %d", len(got), len(want))
	}
}

func TestAnyFileArrivesUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "data")
		got := apply(t, &Live{AgentImage: image, Flags: []Flag{{Name: "key", File: []byte(data)}}})["/etc/piezo/key.1"]
		if got.text != data {
			t.Fatalf("got %q", got.text)
		}
	})
}

func TestRefusalsWriteNothing(t *testing.T) {
	karg := func(text string) Live { return Live{AgentImage: image, Kargs: []string{text}} }
	for _, c := range []struct {
		live Live
		want string
	}{
		{Live{AgentImage: "--privileged"}, "not a valid image reference"},
		{Live{AgentImage: "registry.example.com/p:"}, "not a valid image reference"},
		{Live{AgentImage: "registry.example.com/Piezo:1"}, "not a valid image reference"},
		{karg("piezo.fleet=https://example.com/f.tar.gz?token=hunter2"), "contains credentials"},
		{karg("piezo.fleet=ssh://me:hunter2@example.com/f.git"), "contains credentials"},
		{Live{AgentImage: "a b"}, "not a valid image reference"},
		{Live{AgentImage: "https://registry.example.com/piezo"}, "not a valid image reference"},
		{Live{AgentImage: "me:hunter2@registry.example.com/piezo"}, "not a valid image reference"},
		{Live{AgentImage: "piezo@sha256:abc"}, "not a valid image reference"},
		{Live{AgentImage: image, Proxy: "http://me:hunter2@p\nLD_PRELOAD=x"}, "--proxy contains a line break"},
		{Live{AgentImage: image, Flags: []Flag{{Name: "fleet", Value: "x\n--yes"}}}, "--fleet contains a line break"},
		{Live{AgentImage: image, Keyfiles: []File{{Name: "a"}, {Name: "a"}}}, "two keyfiles"},
		{Live{AgentImage: image, InsecureRegistry: true}, "named by its digest"},
		{karg("a b"), "special character"},
		{karg("a='b'"), "special character"},
		{karg("a=${mac}"), "special character"},
		{karg("&&"), "special character"},
		{karg("a\nshell"), "special character"},
		{karg("piezo.fleet=https://me:hunter2@git.example.com/f.git"), "contains credentials"},
		{karg("coreos.inst.install_dev=/dev/sda"), "instead of piezo"},
		{karg("ignition.config.url=http://x/y"), "would replace"},
	} {
		dir := filepath.Join(t.TempDir(), "out")
		err := c.live.WritePXE(dir, pxe)
		p, _ := errors.AsType[problem.Problem](err)
		if p.Kind != problem.Invalid || !strings.Contains(p.Message, c.want) || strings.Contains(p.Message, "hunter2") {
			t.Errorf("%+v: got %v, want %q", c.live, err, c.want)
		}
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%+v: wrote %s", c.live, dir)
		}
	}
}

func TestSecretsMakeAnExistingFilePrivate(t *testing.T) {
	dir := t.TempDir()
	for _, live := range []Live{{AgentImage: image}, {AgentImage: image, Secret: true}} {
		if err := live.WritePXE(dir, pxe); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(filepath.Join(dir, "piezo.img")); err != nil || (info.Mode() == 0o600) != live.Secret {
			t.Errorf("secret %v: %v, %v", live.Secret, info.Mode(), err)
		}
	}
}

func TestStockToolsReadThePXEFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("needs xz, cpio and GRUB")
	}
	dir := t.TempDir()
	live := Live{AgentImage: image, Kargs: []string{"piezo.fleet=ssh://git@git.example.com/f.git#a;b&c"}, Keyfiles: []File{{"a.nmconnection", []byte("odd")}}}
	if err := live.WritePXE(dir, PXE{Kernel: "http://boot.example.com/vmlinuz", Initramfs: "/initramfs.img", Rootfs: "rootfs.img"}); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", `
		grub-script-check grub.cfg
		xz --robot --list piezo.img | grep -q CRC32
		xz -dc piezo.img | cpio --quiet -i
		cat etc/coreos-firstboot-network/a.nmconnection config.ign`)
	cmd.Dir = dir
	got, err := cmd.CombinedOutput()
	config, _ := live.Ignition()
	if err != nil || !bytes.Equal(got, append([]byte("odd"), config...)) {
		t.Errorf("%v: %s", err, got)
	}
}

func TestBadOutputsAreNamedBeforeAnythingIsWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("in.iso", nil, 0o644), os.MkdirAll("www/grub.cfg", 0o755)); err != nil {
		t.Fatal(err)
	}
	live := &Live{AgentImage: image}
	for _, c := range []struct {
		err  error
		want string
	}{
		{live.WriteISO(t.Context(), "in.iso", ""), "--out is empty"},
		{live.WritePXE("", pxe), "--out is empty"},
		{live.WriteISO(t.Context(), "in.iso", "missing/out.iso"), "there is no folder missing"},
		{live.WriteIgnition("missing/live.ign"), "there is no folder missing"},
		{live.WritePXE("www", pxe), "grub.cfg is a folder"},
	} {
		if p := problem.From(c.err); c.err == nil || !strings.Contains(p.Error(), c.want) {
			t.Errorf("got %v, want %q", c.err, c.want)
		}
	}
	if files, _ := os.ReadDir("www"); len(files) != 1 {
		t.Errorf("www has %v", files)
	}
}

func TestALinkIsWrittenThroughAndStays(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("served", nil, 0o644), os.Symlink("served", "link"), (&Live{AgentImage: image}).WriteIgnition("link")); err != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile("served"); len(data) == 0 {
		t.Error("the link was replaced, and the file that it names is unchanged")
	}
}

func TestISOErrorsOmitABacktrace(t *testing.T) {
	err := isoError("in.iso", "Error: parsing ISO9660 image\n\nCaused by:\n    ISO image is incomplete\n\nStack backtrace:\n   0: anyhow::error\n", errors.New("exit status 1"))
	if !strings.Contains(err.Error(), "ISO image is incomplete)") {
		t.Error(err)
	}
}

func TestEmbedNetworkIsNotAdvisedToEmbedTheFleet(t *testing.T) {
	_, err := (&Options{Fleet: ".", EmbedNetwork: true}).Read()
	if err == nil || !strings.Contains(err.Error(), "in place of --embed=network") {
		t.Error(err)
	}
}
