package rootfs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// check plays a template, which starts on line 3, on an image.
func check(t testing.TB, template string, image *Image, changes ...func(*rules.Decision)) problem.List {
	t.Helper()
	dir := t.TempDir()
	installtest.WriteFiles(t, dir, map[string]string{"t.bu": "variant: fcos\nversion: 1.5.0\n" + template, "s.age": "age-encryption.org/v1\n"})
	d := &rules.Decision{Fleet: &rules.Fleet{}, Facts: &inspect.Facts{}, Templates: []rules.Input{{Root: dir, Path: "t.bu", Name: "t.bu", Layer: "a"}}}
	for _, change := range changes {
		change(d)
	}
	renderer, err := render.New(render.Options{Sealed: true})
	if err != nil {
		t.Fatal(err)
	}
	config, problems := renderer.Render(d)
	if config == nil {
		t.Fatalf("%s\n%v", template, problems)
		return nil
	}
	return Check(d, config.FirstBoot, image)
}

const (
	accepted = "accepted"
	warned   = "warned"
	refused  = "refused"
)

type testCase struct{ template, verdict, says string }

func expect(t *testing.T, image *Image, cases []testCase, changes ...func(*rules.Decision)) {
	t.Helper()
	for _, c := range cases {
		problems, verdict := check(t, c.template, image, changes...), accepted
		if problems.Fatal() {
			verdict = refused
		} else if len(problems) > 0 {
			verdict = warned
		}
		if verdict != c.verdict || !strings.Contains(problems.Error(), c.says) || len(problems) > 0 && problems[0].Line < 3 {
			t.Errorf("%s\nwas %s, want %s with %q and a line:\n%v", c.template, verdict, c.verdict, c.says, problems)
		}
	}
}

func files(entries string) string { return "storage: {files: [" + entries + "]}\n" }
func users(entries string) string { return "passwd: {users: [" + entries + "]}\n" }
func mountAt(path, more string) string {
	return "storage: {filesystems: [{device: /dev/disk/by-id/a, format: xfs, path: " + path + "}]" + more + "}\n"
}

const text = "contents: {inline: a}"

func TestFiles(t *testing.T) {
	expect(t, StockImage(), []testCase{
		{files("{path: /usr/bin/a}"), refused, "read-only"},
		{files("{path: /lib/systemd/system/a.conf}"), refused, "read-only"},
		{files("{path: /data/a}"), refused, "/var/data/a"},
		{files("{path: /a}"), refused, "directly under /"},
		{files("{path: /usr/local/bin/a}, {path: /opt/a/b}, {path: /root/a}, {path: /home/core/a}, {path: /etc/new/a}"), accepted, ""},
		{files("{path: /run/a}"), warned, "tmpfiles.d"},
		{files("{path: /boot/a}"), warned, "by-label/boot"},
		{"grub: {users: [{name: a, password_hash: b}]}", accepted, ""},
		{files("{path: /etc/hosts, " + text + "}"), refused, "overwrite: true"},
		{files("{path: /etc/hosts, overwrite: true, " + text + "}, {path: /etc/motd, append: [{inline: a}]}, {path: /etc/profile, mode: 0600}"), accepted, ""},
		{files("{path: /etc/resolv.conf, append: [{inline: a}]}"), refused, "the link /etc/resolv.conf"},
		{files("{path: /etc/sysctl.conf, " + text + "}"), warned, "some CoreOS images"},
		{files("{path: /etc/sysctl.d, " + text + "}"), refused, "a file inside it"},
		{files("{path: /home/core/.bashrc, " + text + "}"), refused, "useradd creates"},
		{files("{path: /etc/hosts/a}"), refused, "/etc/hosts is a file"},
		{files("{path: /etc/a/b}, {path: /etc/a}"), refused, "/etc/a is a file"},
		{files("{path: /opt/a}, {path: /var/opt/a}"), refused, "the same path"},
		{files("{path: /etc/a, contents: {inline: a, compression: gzip}}"), refused, "cannot be unpacked"},
		{files(fmt.Sprintf("{path: /etc/a, contents: {inline: a, verification: {hash: sha256-%x}}}", sha256.Sum256([]byte("b")))), refused, "hash"},
		{files(fmt.Sprintf("{path: /etc/a, contents: {inline: a, verification: {hash: sha256-%x}}}", sha256.Sum256([]byte("a")))), accepted, ""},
		{"storage: {directories: [{path: /opt}]}", refused, "use /var/opt"},
		{"storage: {directories: [{path: /etc, overwrite: true}]}", refused, "mount point"},
		{"storage: {directories: [{path: /etc/ssh, overwrite: true}, {path: /var}], files: [{path: /etc/ssh/sshd_config, " + text + "}]}", accepted, ""},
		{"storage: {links: [{path: /etc/localtime, target: ../usr/share/zoneinfo/UTC}, {path: /home, target: var/home}]}", accepted, ""},
		{"storage: {links: [{path: /data, target: /var/data}]}", refused, "directly under /"},
		{"storage: {links: [{path: /etc/a, target: /etc/hosts, hard: true}]}", accepted, ""},
		{"storage: {links: [{path: /var/a, target: /etc/hosts, hard: true}]}", refused, "another mount"},
		{"storage: {links: [{path: /var/a, target: /var/b, hard: true}]}", refused, "does not create /var/b"},
		{"storage: {links: [{path: /etc/a, target: /etc/b, hard: true}]}", warned, "does not create /etc/b"},
		{`ignition: {config: {merge: [{inline: '{"ignition": {"version": "3.0.0"}, "storage": {"files": [{"path": "/usr/a"}]}}'}]}}`, refused, "read-only"},
	})
}

func TestMounts(t *testing.T) {
	expect(t, StockImage(), []testCase{
		{mountAt("/mnt/a", ""), refused, "use /var/mnt/a"},
		{mountAt("/home", ""), refused, "use /var/home"},
		{mountAt("/usr/local/a", ""), refused, "use /var/usrlocal/a"},
		{mountAt("/data", ""), refused, "/var/data"},
		{mountAt("/usr/data", ""), refused, "read-only"},
		{mountAt("/etc", ""), refused, "would hide"},
		{mountAt("/var/a", ""), accepted, ""},
		{mountAt("/var/a", ", files: [{path: /var/a/b}]"), warned, "with_mount_unit"},
		{mountAt("/var", ""), warned, "the home directory of core"},
		{mountAt("/var, with_mount_unit: true", ", files: [{path: /opt/a, "+text+"}]"), accepted, ""},
	})
	expect(t, StockImage(), []testCase{
		{mountAt("/var, with_mount_unit: true", ", files: [{path: /opt/a, "+text+"}]"), warned, "reinstall reuses"},
		{mountAt("/var, with_mount_unit: true, wipe_filesystem: true", ", files: [{path: /opt/a, "+text+"}]"), accepted, ""},
	}, func(d *rules.Decision) { d.Installed = &inspect.Disk{} })
}

func TestAccounts(t *testing.T) {
	const remote = "ignition: {config: {merge: [{source: 'https://example.com/a.ign'}]}}\n"
	expect(t, StockImage(), []testCase{
		{users("{name: a, groups: [wheel, sudo, docker], ssh_authorized_keys: [k]}, {name: root, password_hash: x}"), accepted, ""},
		{users("{name: a, groups: [developers]}"), refused, `group "developers"`},
		{remote + users("{name: a, groups: [developers]}"), warned, `group "developers"`},
		{"passwd: {groups: [{name: developers}], users: [{name: a, groups: [developers, core]}]}", accepted, ""},
		{users("{name: a, groups: [b]}, {name: b}"), refused, `group "b"`},
		{users("{name: a, uid: 2000, primary_group: '2000'}"), refused, `group "2000"`},
		{users("{name: a, groups: ['2000']}"), refused, `group "2000"`},
		{"passwd: {groups: [{name: g, gid: 2000}], users: [{name: a, uid: 3000, groups: ['2000', '1000', '10']}, {name: b, primary_group: '3000'}]}", accepted, ""},
		{users("{name: a, groups: [dialout]}"), refused, "/usr/lib/group"},
		{users("{name: a, primary_group: users}"), accepted, ""},
		{users("{name: a, primary_group: a}"), refused, `group "a"`},
		{"passwd: {groups: [{name: wheel}]}", refused, "already has the group wheel"},
		{"passwd: {groups: [{name: a}], users: [{name: a}]}", refused, "primary_group: a"},
		{"passwd: {groups: [{name: a}], users: [{name: a, primary_group: a}]}", accepted, ""},
		{"passwd: {groups: [{name: a}, {name: b, gid: 1000}]}", refused, "the group a gets it first"},
		{"passwd: {groups: [{name: wheel, should_exist: false}]}", refused, "cannot be deleted"},
		{users("{name: a, uid: 1000}"), refused, "the user core gets it first"},
		{users("{name: a, uid: 1000}, {name: core, should_exist: false}"), accepted, ""},
		{users("{name: a, uid: 1000}, {name: core, uid: 1100}"), accepted, ""},
		{users("{name: core, ssh_authorized_keys: ['---- BEGIN SSH2 PUBLIC KEY ----', AAAA]}"), warned, "ssh-keygen -i"},
		{users("{name: root, ssh_authorized_keys: ['-----BEGIN OPENSSH PRIVATE KEY-----', AAAA]}"), warned, "is a private key"},
		{users("{name: a b}"), refused, "not a valid user name"},
		{users("{name: a@example.com}"), warned, "not a valid user name"},
		{users("{name: operator, password_hash: x}"), refused, "system user"},
		{users(`{name: a, password_hash: "hunter2\n"}`), refused, "line break"},
		{users("{name: a, shell: bash}"), refused, "absolute path"},
		{users("{name: a, home_dir: /data/a}"), refused, "the home directory /data/a"},
		{users("{name: a, no_create_home: true, ssh_authorized_keys: [k]}"), refused, "no home directory"},
		{files("{path: /etc/a, user: {name: core}, group: {name: dialout}}, {path: /etc/b, user: {id: 4711}}, {path: /etc/c, user: {name: zincati}}"), accepted, ""},
		{files("{path: /etc/a, user: {name: nginx}}"), refused, `user "nginx"`},
	})
	expect(t, StockImage(), []testCase{{users("{name: a, groups: [libvirt]}"), warned, "libvirt"}},
		func(d *rules.Decision) { d.Settings.Image = &rules.Image{URL: "https://example.com/os"} })
}

func unitNamed(name, contents string) string {
	return fmt.Sprintf("systemd: {units: [{name: '%s', enabled: true, contents: %q}]}\n", name, contents+"\n[Install]\nWantedBy=multi-user.target\n")
}

// unitsByLoadFault has units, and a part of the reason why systemd does not load them.
var unitsByLoadFault = []struct{ name, contents, fault string }{
	{"data.mount", "[Mount]\nWhat=/dev/a\nWhere=/var/data", "name it var-data.mount"},
	{"var-my-data.mount", "[Mount]\nWhat=/dev/a\nWhere=/var/my-data", `var-my\x2ddata.mount`},
	{`var-my\x2ddata.mount`, "[Mount]\nWhat=/dev/a\nWhere=/var/my-data/", ""},
	{"var-a.mount", "[Mount]\nWhat=/dev/a", ""},
	{"var-b.mount", "[Mount]\nWhere=/var/b", "no What="},
	{"a.automount", "[Automount]\nWhere=/var/a", "var-a.automount"},
	{"a.swap", "[Swap]\nWhat=/var/swapfile", "var-swapfile.swap"},
	{"a.service", "[Service]\nType=oneshot", "no ExecStart="},
	{"b.service", "[Service]\nExecStart=/bin/true\nExecStart=/bin/true", "more than one"},
	{"c.service", "[Service]\nType=oneshot\nExecStart=/bin/true\nExecStart=/bin/true", ""},
	{"d.service", "[Service]\nExecStart=/bin/false\nExecStart=\n; a comment\nExecStart=/bin/true \\\n# a comment\n  ExecStart=a", ""},
	{"e.service", "[Service]\nType=oneshot\nRestart=always\nExecStart=/bin/true", "Restart=always"},
	{"f.service", "[Service]\nExecStart=./run.sh", "relative path"},
	{"g.service", "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStop=/bin/true", ""},
	{"h.service", "[Service]\nExecStop=/bin/true", "RemainAfterExit=yes"},
	{"i.service", "[Service]\nType=simple\nRemainAfterExit=yes\nExecStop=/bin/true", "Type=oneshot"},
	{"j.service", "[Service]\nType=dbus\nExecStart=/bin/true", "BusName="},
	{"k.service", "[Service]\nWorkingDirectory=app\nExecStart=/bin/true", "WorkingDirectory= is a relative"},
	{"l.service", "[Service]\nExecStartPre=bin/a\nExecStart=/bin/true", "ExecStartPre= names"},
	{"m.service", "[Service]\nExecStart=/bin/echo it's", "not closed"},
	{"n.service", "[Service]\nExecStart=/bin/date +%F", "write %%F"},
	{"o.service", "[Service]\nExecStart=/bin/echo a%20b", "write %%2"},
	{"p.service", "[Service]\nWorkingDirectory=~\nExecStartPre=-/bin/echo %F\nExecStart=/bin/echo \"it's \\\" %%F\" %n '\"' 5% 'a\\'b'", ""},
	{"c.timer", "[Timer]\nPersistent=true", "never elapses"},
	{"d.timer", "[Timer]\nOnCalendar=daily", ""},
	{"c.socket", "[Socket]\nBacklog=1", "does not listen"},
	{"c.path", "[Path]\nMakeDirectory=yes", "watches no path"},
}

func TestUnits(t *testing.T) {
	const required = "\n[Install]\nRequiredBy=local-fs.target"
	cases := []testCase{
		{unitNamed("data.mount", "[Mount]\nWhat=/dev/a\nWhere=/var/data"+required), refused, "var-data.mount"},
		{unitNamed("mnt-a.mount", "[Mount]\nWhat=/dev/a\nWhere=/mnt/a"+required), refused, "/var/mnt/a"},
		{unitNamed("mnt-a.mount", "[Mount]\nWhat=/dev/a\nWhere=/mnt/a"), warned, "/var/mnt/a"},
		{unitNamed("data.mount", "[Mount]\nWhat=/dev/a\nWhere=/data"), warned, "read-only"},
		{unitNamed("my app.service", "[Service]\nExecStart=/bin/true"), warned, "systemd-escape"},
		{unitNamed("a.service", "[Service]\nAfter=network-online.target\nExecStart=/bin/true"), warned, "move it to [Unit]"},
		{unitNamed("a.service", "[Service]\nType=one-shot\nExecStart=/bin/true"), warned, `"oneshot"`},
		{unitNamed("a.service", "[service]\nExecStart=/bin/true"), warned, "section [service]"},
		{unitNamed("a.service", "[Service]\nExecStart=/usr/local/bin/a") + files("{path: /usr/local/bin/a, "+text+"}"), warned, "0755"},
		{unitNamed("a.service", "[Service]\nExecStart=/usr/local/bin/a") + files("{path: /usr/local/bin/a, mode: 0755, "+text+"}"), accepted, ""},
		{files(`{path: /etc/systemd/system/a.service, contents: {inline: "[Service]\nUser=a"}}`), warned, "no ExecStart="},
		{`systemd: {units: [{name: a.service, dropins: [{name: a.conf, contents: "Environment=A=b"}]}]}`, warned, "line 1 of a.conf"},
		{`systemd: {units: [{name: getty@.service, dropins: [{name: a.conf, contents: "[Service]\nExecStart=/a"}]}]}`, warned, "empty ExecStart="},
		{`systemd: {units: [{name: getty@.service, dropins: [{name: a.conf, contents: "[Service]\nExecStart=\nExecStart=/a"}]}]}`, accepted, ""},
		{`systemd: {units: [{name: a.service, contents: "[Unit]", dropins: [{name: a.conf, contents: "[Service]\nExecStart=/a"}]}]}`, accepted, ""},
		{`systemd: {units: [{name: a.service, contents: {{ secret "s.age" }}}]}`, accepted, ""},
	}
	for _, u := range unitsByLoadFault {
		cases = append(cases, testCase{unitNamed(u.name, u.contents), map[bool]string{true: accepted, false: warned}[u.fault == ""], u.fault})
	}
	expect(t, StockImage(), cases)
}

func TestSystemdAgreesOnWhichUnitsLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("needs systemd-analyze")
	}
	dir := t.TempDir()
	for _, u := range unitsByLoadFault {
		installtest.WriteFiles(t, dir, map[string]string{u.name: u.contents + "\n"})
	}
	for _, u := range unitsByLoadFault {
		out, err := exec.Command("systemd-analyze", "verify", "--man=no", filepath.Join(dir, u.name)).CombinedOutput()
		if errors.Is(err, exec.ErrNotFound) {
			t.Fatal(err)
		}
		if rejected := strings.Contains(string(out), "Unit "+u.name+" has a bad unit file setting"); rejected != (u.fault != "") {
			t.Errorf("%s: want the fault %q, and systemd says:\n%s", u.name, u.fault, out)
		}
	}
}

func TestProfiles(t *testing.T) {
	const path, head = "{path: " + profileDirectory + "a.nmconnection, ", "[connection]\nid=a\ntype=ethernet\n"
	const bond = "[connection]\ntype=bond\ninterface-name=b\n[bond]\n"
	profile := func(text string) string { return files(fmt.Sprintf(path+"mode: 0600, contents: {inline: %q}}", text)) }
	expect(t, StockImage(), []testCase{
		{profile(head + "[ipv4]\nmethod=manual\naddress1=192.0.2.1/24,192.0.2.254\n[ipv6]\naddresses=2001:db8::1/64;\n"), accepted, ""},
		{profile("[connection]\nid=a\n[ethernet]\n"), accepted, ""},
		{files(path + text + "}"), warned, "0600"},
		{files(path + "mode: 0600, user: {name: core}, " + text + "}"), warned, "root does not own"},
		{files(path + `mode: 0600, contents: {inline: {{ secret "s.age" }}}}`), accepted, ""},
		{profile("id=a\n" + head), warned, "line 1"},
		{profile("[connection]\nid=a\n"), warned, "no type"},
		{profile("[connection]\ntype=ethernt\n"), warned, `"ethernet"`},
		{profile(head + "uuid=a\n"), warned, "not a UUID"},
		{profile("[connection]\ntype=bond\n"), warned, "interface-name"},
		{profile("[connection]\ntype=bond\ninterface-name=b\n[bond]\nmode=lacp\n"), warned, "not a bond mode"},
		{profile("[connection]\ntype=bond\ninterface-name=b\n[bond]\nmode=4\nlacp_rate=fast\n"), accepted, ""},
		{profile("[connection]\ntype=bond\ninterface-name=b\n[bond]\nmode=active-backup\nlacp_rate=fast\n"), warned, "it is for 802.3ad"},
		{profile(bond + "mode=balance-alb\narp_interval=100\narp_ip_target=192.0.2.1\n"), warned, "arp_interval does not work"},
		{profile(bond + "arp_interval=100\n"), warned, "needs arp_ip_target"},
		{profile(bond + "miimon=0\nupdelay=200\n"), warned, "needs link monitoring"},
		{profile(bond + "xmit_hash_policy=layer34\n"), warned, `"layer3+4"`},
		{profile(bond + "lacp-rate=fast\n"), warned, `"lacp_rate"`},
		{profile(bond + "mode=1\nprimary=eno1\nmiimon=0\nupdelay=0\nlacp_active=on\narp_interval=100\narp_ip_target=192.0.2.1 192.0.2.2\n"), accepted, ""},
		{profile("[connection]\ntype=bond\ninterface-name=b\n[bond]\nmode=802.3ad\nprimary=eno1\n"), warned, "primary"},
		{profile("[connection]\ntype=bridge\n"), warned, "interface-name"},
		{profile(head + "master=b\nslave-type=bond\n"), accepted, ""},
		{profile(head + "master=b\n"), warned, "slave-type=bond"},
		{profile(head + "slave-type=bond\n"), warned, "add master"},
		{profile(head + "[ipv4]\nmethod=auto\ngateway=192.0.2.1\n"), warned, "gateway but no address"},
		{profile("[connection]\ntype=vlan\n[vlan]\nid=7\n"), warned, "no parent"},
		{profile(head + "[ipv4]\nmethod=static\n"), warned, "use manual"},
		{profile(head + "[ipv4]\nmethod=manual\n"), warned, "no address"},
		{profile(head + "[ipv4]\nmethod=manual\naddress1=192.0.2.300/24\n"), warned, "not an ipv4 address"},
		{profile(head + "[ipv4]\nmethod=manual\naddress1=192.0.2.1/255.255.255.0\n"), warned, "prefix length"},
		{profile(head + "[ipv4]\nmethod=manual\naddress1=192.0.2.1/64,192.0.2.254\n"), warned, "prefix length"},
		{profile(head + "[ipv6]\nmethod=disabled\naddress1=2001:db8::1/64\n"), warned, "does not allow"},
	})
}

func TestLiveImageKnowsMoreThanTheTable(t *testing.T) {
	root := t.TempDir()
	if image, err := LiveImage(root); image != nil || err != nil {
		t.Fatalf("a system without /usr/etc gave %v, %v", image, err)
	}
	installtest.WriteFiles(t, root, map[string]string{
		"usr/etc/passwd": "root:x:0:0::/root:/bin/bash\n", "usr/etc/group": "wheel:x:10:\n", "usr/lib/group": "kvm:x:36:\n",
		"usr/etc/rare.conf": "", "etc/live-only.conf": "", "etc/passwd": "core:x:1000:1000::/:\nadded-at-boot:x:900:900::/:\n",
	})
	if err := os.Symlink("../usr/share", filepath.Join(root, "usr/etc/elsewhere")); err != nil {
		t.Fatal(err)
	}
	image, err := LiveImage(root)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, image, []testCase{
		{files("{path: /etc/rare.conf, " + text + "}"), refused, "overwrite: true"},
		{files("{path: /etc/elsewhere/a}"), refused, "read-only"},
		{files("{path: /etc/live-only.conf, user: {name: added-at-boot}, " + text + "}, {path: /etc/sysctl.conf, " + text + "}"), accepted, ""},
		{files("{path: /etc/a, user: {name: zincati}}"), refused, "zincati"},
		{users("{name: a, groups: [kvm]}"), refused, "/usr/lib/group"},
		{"storage: {links: [{path: /etc/a, target: /etc/b, hard: true}]}", refused, "/etc/b"},
	})
}

func FuzzUnitsAndProfiles(f *testing.F) {
	for _, u := range unitsByLoadFault {
		f.Add(u.contents)
	}
	f.Add("[connection]\ntype=vlan\n[vlan]\nparent=a\n[ipv4]\naddress1=192.0.2.1/24\n")
	f.Fuzz(func(t *testing.T, text string) {
		config := &render.FirstBoot{}
		for extension := range unitSections {
			config.Systemd.Units = append(config.Systemd.Units, types.Unit{Name: "a" + extension, Contents: &text})
		}
		if problems := Check(&rules.Decision{}, config, StockImage()); problems.Fatal() {
			t.Errorf("units that are not enabled stopped the boot: %v", problems)
		}
		if profileFault(text) == "" && !strings.Contains(text, "[") {
			t.Errorf("the profile %q has no section, but was accepted", text)
		}
	})
}
