package guest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generateFilesCase returns a template with users, groups, files, links and units. About
// half of the templates have a fault that stops Ignition. They use only the files and
// accounts that both CoreOS and the lab's image have.
func generateFilesCase(r *rand.Rand) string {
	// pick returns one of the risky choices now and then, and otherwise a usual one.
	pick := func(usual, risky []string) string {
		if r.IntN(14) == 0 {
			usual = risky
		}
		return usual[r.IntN(len(usual))]
	}
	// list returns up to n entries with different keys.
	list := func(n int, taken map[string]bool, entry func() (key, rest string)) string {
		var entries []string
		for range r.IntN(n + 1) {
			if key, rest := entry(); !taken[key] {
				taken[key], entries = true, append(entries, "{"+key+", "+rest+"}")
			}
		}
		return "[" + strings.Join(entries, ", ") + "]"
	}
	words := strings.Fields
	owner := func() string {
		return pick([]string{"", "", "user: {name: root}", "user: {id: 4711}, group: {name: wheel}", "group: {name: disk}"},
			[]string{"user: {name: alice}", "user: {name: core}", "user: {name: nginx}", "group: {name: staff1}", "group: {name: alice}"})
	}

	groups := list(2, map[string]bool{}, func() (string, string) {
		return "name: " + pick(words("staff1 staff2 staff3"), words("wheel docker alice core disk")),
			pick([]string{"", "system: true", "gid: 2000", "gid: 2001"}, []string{"gid: 0", "gid: 1000", "gid: 4"})
	})
	users := list(3, map[string]bool{}, func() (string, string) {
		return "name: " + pick(words("core alice bob carol"), []string{"staff1", "wheel", "'a b'", "'a:b'", "'-a'"}),
			pick([]string{"", "ssh_authorized_keys: [key]", "groups: [wheel, docker]", "password_hash: x", "home_dir: /var/lib/someone", "primary_group: adm", "uid: 2000"},
				[]string{"uid: 1000", "uid: 1001", "uid: 0", "groups: [staff1]", "groups: [alice]", "groups: [missing]", "primary_group: staff2", "should_exist: false",
					"home_dir: /data/someone", "home_dir: someone", "shell: bash", "gecos: 'a:b'", `password_hash: "x\n"`,
					"no_create_home: true", "no_create_home: true, ssh_authorized_keys: [key]"})
	})

	paths := map[string]bool{}
	directories := list(2, paths, func() (string, string) {
		return "path: " + pick(words("/etc/site /opt/site /var/lib/site /usr/local/site /etc/systemd /srv/www"),
			words("/archive /opt /home /usr/share/site /usr/bin /etc/profile /etc/systemd/system/app.service.d/a.conf/deeper")), owner()
	})
	files := list(4, paths, func() (string, string) {
		return "path: " + pick(words("/etc/a /etc/site/b /opt/site/c /usr/local/bin/d /root/e /home/core/f /var/lib/g"),
				words("/etc/profile /etc/shells /etc/os-release /etc/systemd /usr/bin/h /bin/i /j /data/k /var/opt/site/c /etc/a/below /home/core/.bashrc /etc/skel/.bashrc")),
			pick([]string{"contents: {inline: a}", "contents: {inline: a}, overwrite: false", "append: [{inline: a}]", "mode: 0600"},
				[]string{"contents: {inline: a, compression: gzip}", "contents: {inline: a, verification: {hash: sha256-" + strings.Repeat("0", 64) + "}}"}) + ", " + owner()
	})
	links := list(2, paths, func() (string, string) {
		return "path: " + pick(words("/etc/link /var/link /usr/local/bin/link"), words("/link /usr/bin/link /etc/shells")),
			pick([]string{"target: /etc/a", "target: ../missing", "target: /etc/a, overwrite: true"},
				[]string{"target: /etc/profile, hard: true", "target: /var/lib/g, hard: true", "target: /etc/skel, hard: true"})
	})
	units := list(2, map[string]bool{}, func() (string, string) {
		return "name: " + pick(words("app.service other.service"), words("getty@.service")),
			pick([]string{`enabled: true, contents: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target"`, "mask: true", `dropins: [{name: a.conf, contents: "[Unit]"}]`},
				[]string{`contents: "[Service]"`, "enabled: false"})
	})
	return fmt.Sprintf("variant: fcos\nversion: 1.5.0\npasswd:\n  groups: %s\n  users: %s\nstorage:\n  directories: %s\n  files: %s\n  links: %s\nsystemd:\n  units: %s\n",
		groups, users, directories, files, links, units)
}
