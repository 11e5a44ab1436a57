package render

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

func pair(t *testing.T, a, b string, layers ...string) *rules.Decision {
	t.Helper()
	if layers == nil {
		layers = []string{"one", "two"}
	}
	return decision(t, tree{"a.bu": fcos + a, "b.bu": fcos + "\n" + b}, layers[0]+"=a.bu", layers[1]+"=b.bu")
}

func TestConflictsNameBothUnlessOverridden(t *testing.T) {
	const file = "storage: {files: [{path: /x, contents: {inline: %s}}]}"
	for _, c := range []struct{ a, b, what string }{
		{fmt.Sprintf(file, "1"), fmt.Sprintf(file, "2"), "file /x"},
		{"storage: {files: [{path: /x, mode: 0600, contents: {inline: a}, append: [{inline: b}]}]}", fmt.Sprintf(file, "a"), "file /x"},
		{fmt.Sprintf(file, "1"), "storage: {links: [{path: /x, target: /y}]}", "path /x"},
		{`systemd: {units: [{name: a.service, mask: true, contents: "[A]"}]}`, `systemd: {units: [{name: a.service, contents: "[B]"}]}`, "unit a.service"},
		{"systemd: {units: [{name: a.service, enabled: true}]}", "systemd: {units: [{name: a.service, enabled: false}]}", "unit a.service (enabled)"},
		{"systemd: {units: [{name: a.service, dropins: [{name: a.conf, contents: a}]}]}", "systemd: {units: [{name: a.service, dropins: [{name: a.conf, contents: b}]}]}", "drop-in a.conf"},
		{"passwd: {users: [{name: a, shell: /a}]}", "passwd: {users: [{name: a, shell: /b}]}", "user a (shell)"},
		{"storage: {filesystems: [{device: /dev/a, format: xfs, wipe_filesystem: true}]}", "storage: {filesystems: [{device: /dev/a, format: ext4}]}", "filesystem /dev/a"},
		{"storage: {disks: [{device: /dev/a, partitions: [{number: 1, size_mib: 1}]}]}", "storage: {disks: [{device: /dev/a, partitions: [{number: 1}]}]}", "partition number 1"},
		{"kernel_arguments: {should_exist: [quiet]}", "kernel_arguments: {should_not_exist: [quiet]}", "kernel argument quiet"},
	} {
		mustRefuse(t, pair(t, c.a, c.b), c.what, "a.bu:3:", "b.bu:4:", "overrides: [one]")
		mustRefuse(t, pair(t, c.a, c.b, "one", "one"), c.what, "a.bu:3:", "b.bu:4:")
		alone := string(mustRender(t, single(t, c.b, nil)).Ignition)
		for _, d := range []*rules.Decision{pair(t, c.a, c.b, "one", "two>one"), pair(t, c.a, c.b, "", "two"), pair(t, c.b, c.a, "one>two", "two"), pair(t, c.b, c.b)} {
			mustEqual(t, string(mustRender(t, d).Ignition), alone)
		}
	}
}

func TestOneRuleOverridesTwoOthers(t *testing.T) {
	files := tree{}
	for _, name := range []string{"a", "b", "c"} {
		files[name] = fcos + "storage: {files: [{path: /x, contents: {inline: " + name + "}}]}"
	}
	mustEqual(t, mustRender(t, decision(t, files, "a=a", "b=b", "c>a>b=c")).file("/x"), "c")
	mustRefuse(t, decision(t, files, "a=a", "b=b", "c>b=c"), "rule a", "rule c")
}

func TestTemplatesAddToUnitsUsersAndDisks(t *testing.T) {
	const both = "passwd: {users: [{name: core, ssh_authorized_keys: [shared, %s]}]}\nstorage: {disks: [{device: /dev/a, partitions: [{number: %d}]}]}\n"
	c := mustRender(t, pair(t,
		fmt.Sprintf(both, "a", 1)+`systemd: {units: [{name: a.service, contents: "[Install]\nA=b"}]}`,
		fmt.Sprintf(both, "b", 2)+"systemd: {units: [{name: a.service, enabled: true, dropins: [{name: b.conf}]}]}"))
	u := c.unit("a.service")
	mustEqual(t, fmt.Sprint(c.parsed.Passwd.Users[0].SSHAuthorizedKeys, len(c.parsed.Storage.Disks[0].Partitions), *u.Enabled, u.Contents != nil, len(u.Dropins)),
		"[shared a b] 2 true true 1")
}

func TestMergedConfigIsValidated(t *testing.T) {
	for _, c := range []struct{ a, b, says string }{
		{`systemd: {units: [{name: a.service, contents: "[A]"}]}`, "storage: {files: [{path: /etc/systemd/system/a.service}]}", "conflicts with systemd unit"},
		{"storage: {links: [{path: /a, target: /b}]}", "storage: {files: [{path: /a/x}]}", "includes link"},
		{`systemd: {units: [{name: a.service, contents: "[A]\nb=c"}]}`, "systemd: {units: [{name: a.service, enabled: true}]}", "no install section"},
		{"storage: {disks: [{device: /dev/a, partitions: [{number: 1, label: x}]}]}", "storage: {disks: [{device: /dev/a, partitions: [{number: 2, label: x}]}]}", "same partition label"},
		{"storage: {disks: [{device: /dev/a, partitions: [{number: 1}]}]}", "storage: {filesystems: [{device: /dev/a, format: xfs}]}", "overwrites partitioned"},
	} {
		mustRefuse(t, pair(t, c.a, c.b), c.says, "a.bu:3:", "b.bu:4:")
	}
}

func TestSpecIsTheNewestDeclared(t *testing.T) {
	for versions, want := range map[string]string{"": "3.2.0", "1.0.0": "3.2.0", "1.4.0 1.1.0": "3.3.0", "1.3.0 1.5.0": "3.4.0", "1.6.0 1.4.0": "3.5.0"} {
		files := tree{}
		for _, v := range strings.Fields(versions) {
			files[v] = "variant: fcos\nversion: " + v
		}
		mustSay(t, string(mustRender(t, decision(t, files, strings.Fields(versions)...)).Ignition), `"version":"`+want+`"`)
	}
}

func TestGeneratedFiles(t *testing.T) {
	d := decision(t, nil)
	mustEqual(t, len(mustRender(t, d).parsed.Storage.Files), 1)
	d.Hostname, d.Labels = "node-1", map[string]string{"b": "2", "example.com/a": "1"}
	c := mustRender(t, d)
	mustEqual(t, c.file("/etc/hostname"), "node-1\n")
	mustEqual(t, c.file(featureFile), "b=2\nexample.com/a=1\n")
	mustEqual(t, c.file("/etc/piezo/receipt.json"), `{"version":1,"fleet":"dc1","commit":"c0ffee","rules":["main"]}`+"\n")
	mustEqual(t, len(c.parsed.Systemd.Units)+len(c.Manifests), 0)

	d = single(t, "storage: {files: [{path: /etc/hostname, contents: {inline: node-1}}]}", nil)
	d.Hostname = "node-1"
	mustEqual(t, mustRender(t, d).file("/etc/hostname"), "node-1")
	d.Hostname = "node-2"
	mustRefuse(t, d, "t.bu:3:", "the setting hostname")
	d.Hostname, d.Labels = "", map[string]string{"a": "b\"\nExecStart=x"}
	mustRefuse(t, d, "not a Kubernetes label")
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return "data:;base64," + base64.StdEncoding.EncodeToString(b.Bytes())
}

func TestReplacedFileKeepsNothingOfTheBase(t *testing.T) {
	d := decision(t, tree{
		"t.bu": fcos + "storage: {files: [{path: /x, contents: {source: 'https://example.com/x'}}]}",
		"base.ign": "\uFEFF" + `{"ignition": {"version": "3.1.0"}, "storage": {"files": [{"path": "/kept", "mode": 420},
			{"path": "/x", "mode": 384, "contents": {"compression": "gzip", "source": "` + gzipped("old") + `"}}]}}`}, "t.bu")
	d.Base = input(d, "base.ign")
	c := mustRender(t, d)
	mustSay(t, string(c.Ignition), `{"path":"/x","contents":{"source":"https://example.com/x"}}`, "/kept")
}

func TestStorageShowsInlineConfigs(t *testing.T) {
	inner := `{"ignition": {"version": "3.0.0"}, "storage": {"disks": [{"device": "/dev/hidden", "wipeTable": true}]}}`
	outer := `{"ignition": {"version": "3.1.0", "config": {"replace": {"compression": "gzip", "source": "` + gzipped(inner) + `"}}}}`
	c := mustRender(t, single(t, "storage:\n  disks:\n    - device: {{ \"/dev/disk/by-id/open\" }}\nignition:\n  config:\n    merge: [{inline: '"+outer+"'}]\n", nil))
	var got []string
	for _, s := range c.Storage {
		for _, disk := range s.Disks {
			got = append(got, fmt.Sprint(disk.Device, " ", s.Pos(disk.Device)))
		}
	}
	mustEqual(t, strings.Join(got, ", "), "/dev/disk/by-id/open t.bu:5:15, /dev/hidden t.bu:8:5")
	mustRefuse(t, single(t, "ignition: {config: {merge: [{source: 'data:,junk'}]}}", nil), "t.bu:3:", "inline config")

	d := single(t, "ignition: {config: {replace: {source: 'https://example.com/x'}}}", nil)
	d.Hostname = "lost"
	mustRefuse(t, d, "t.bu:3:", "use merge")
}

func TestSecondSourceOfProfiles(t *testing.T) {
	d := single(t, "storage: {files: [{path: /etc/NetworkManager/system-connections/a.nmconnection}]}", nil)
	mustRender(t, d)
	d.Network = []rules.Interface{{Name: "eth", Pos: problem.Pos{File: "rules/net.yaml", Line: 4}}}
	mustRefuse(t, d, "t.bu:3:", "rules/net.yaml:4", "second source")
}

func TestMirrorAndLUKSAreOneBootDevice(t *testing.T) {
	mirrored := func(text string) *rules.Decision {
		d, role := single(t, text, nil), osRole(2)
		role.LUKS = &rules.LUKS{TPM2: true, Discard: true}
		d.Disks[rules.OS] = role
		return d
	}
	for arch, first := range map[string]string{"x86_64": "bios-1", "aarch64": "reserved-1", "ppc64le": "prep-1"} {
		d := mirrored("")
		d.Facts.CPU.Arch = arch
		c := mustRender(t, d)
		s := c.parsed.Storage
		mustEqual(t, fmt.Sprint(*s.Disks[0].Partitions[0].Label, " ", s.Disks[1].Device, " ", *s.Luks[0].Device), first+" /dev/disk/by-id/ata-1 /dev/md/md-root")
		mustEqual(t, c.Storage[0].Pos(s.Disks[1].Device).Line, 5)
	}
	refined := mustRender(t, mirrored("storage: {disks: [{device: /dev/disk/by-id/ata-0, wipe_table: true, partitions: [{label: root-1, size_mib: 9000}, {label: var-1}]}]}"))
	mustEqual(t, *refined.parsed.Storage.Disks[0].Partitions[3].SizeMiB, 9000)

	const own = "boot_device: {luks: {tpm2: true}}"
	mustRefuse(t, mirrored(own), "t.bu:3:", "rules/main.yaml:5")
	mustRefuse(t, mirrored("storage: {luks: [{name: root, device: /dev/a}]}"), "t.bu:3:", "rules/main.yaml:5")
	mustRefuse(t, pair(t, own, "boot_device: {mirror: {devices: [/dev/a, /dev/b]}}"), "a.bu:3:", "b.bu:4:", "with two does not boot")
	mustRender(t, pair(t, own, own))

	d := mirrored("")
	d.Templates = nil
	mustRefuse(t, d, "spec 3.4.0")
	d.Disks[rules.OS].LUKS.Discard = false
	mustSay(t, string(mustRender(t, d).Ignition), `"version":"3.2.0"`)
	d.Disks[rules.OS].Disks[1].Path = ""
	mustRefuse(t, d, "no stable path")
}
