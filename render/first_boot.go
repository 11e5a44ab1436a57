package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/rules"
)

// FirstBoot is a machine's config as Ignition will see it at first boot, with the
// inline configs merged in. It shares memory with the renderer: do not change it.
type FirstBoot struct {
	types.Config
	// Incomplete is set if the config merges others that piezo cannot read: remote ones, or secrets.
	Incomplete bool
	// OpenShift is set if the machine joins an OpenShift cluster.
	OpenShift bool

	fragments []*fragment
}

func newFirstBoot(merged types.Config, fragments, inline []*fragment, openShift bool) *FirstBoot {
	b := &FirstBoot{Config: merged, OpenShift: openShift, fragments: slices.Concat(fragments, inline)}
	unread := len(referencedConfigs(merged))
	for _, f := range inline {
		if !f.secret {
			unread += len(referencedConfigs(f.config)) - 1
			b.Config = v3_5.Merge(b.Config, f.config)
		}
	}
	b.Ignition.Version, b.Incomplete = merged.Ignition.Version, unread > 0
	return b
}

// Pos returns the line that names a path, unit, user or group, or else the file that it came from.
func (b *FirstBoot) Pos(name string) rules.Pos {
	for _, f := range slices.Backward(b.fragments) {
		if f.hasEntry(name) || f.hasAccountOrMount(name) {
			return f.find(name)
		}
	}
	return rules.Pos{}
}

func (f *fragment) hasAccountOrMount(name string) bool {
	return hasKey(f.config.Passwd.Users, name) || hasKey(f.config.Passwd.Groups, name) ||
		slices.ContainsFunc(f.config.Storage.Filesystems, func(fs types.Filesystem) bool { return fs.Path != nil && *fs.Path == name })
}

// IsSecret reports whether a text was made from a secret, or names a file or unit that contains one.
// Such a text is a placeholder in a sealed config, and must never be quoted.
func (b *FirstBoot) IsSecret(text string) bool {
	return slices.ContainsFunc(b.fragments, func(f *fragment) bool { return f.secretTexts[text] })
}

// Contents decodes a resource of the file at path. It is not known if it is remote or secret.
func (b *FirstBoot) Contents(path string, r types.Resource) (data []byte, known bool, err error) {
	if b.IsSecret(path) {
		return nil, false, nil
	}
	return ignition.Contents(r)
}

// AllowsLogin reports whether the config may give anyone a way to log in.
func (b *FirstBoot) AllowsLogin() bool {
	return b.Incomplete || b.OpenShift ||
		slices.ContainsFunc(b.Passwd.Users, func(u types.PasswdUser) bool {
			hasPassword := util.NotEmpty(u.PasswordHash) && !strings.ContainsAny((*u.PasswordHash)[:1], "*!")
			return !util.IsFalse(u.ShouldExist) && (hasPassword || slices.ContainsFunc(u.SSHAuthorizedKeys, isSSHKey))
		}) ||
		slices.ContainsFunc(b.Storage.Files, func(f types.File) bool { return loginSetting.MatchString(f.Path) }) ||
		slices.ContainsFunc(b.Systemd.Units, func(u types.Unit) bool { return !util.IsTrue(u.Mask) && loginSetting.MatchString(u.Name) })
}

func isSSHKey(line types.SSHAuthorizedKey) bool {
	text := strings.TrimSpace(string(line))
	return text != "" && (text[0] != '#' || strings.Contains(text, "\n"))
}

// loginSetting matches the files and units that set up other ways in: key files, a
// certificate authority, a directory service, or automatic login on a console.
var loginSetting = regexp.MustCompile(`authorized_keys|^/etc/ssh/sshd_config|^/etc/sssd/|getty@|^afterburn-sshkeys`)
