package rootfs

import (
	"cmp"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// An account is a user or a group.
type account struct {
	id       int
	presence presence
	// inUsr is set for an account in /usr/lib/passwd or /usr/lib/group. It can own
	// files, but useradd and usermod can change only the accounts in /etc.
	inUsr bool
}

const (
	unknownID      = -1
	firstRegularID = 1000
	lastRegularID  = 60000
)

func parseID(text string) int {
	id, err := strconv.Atoi(text)
	if err != nil {
		return unknownID
	}
	return id
}

// accounts are the users, or the groups, of the machine.
type accounts struct {
	image   map[string]account
	changed map[string]*account // nil for a deleted account
}

func (a *accounts) find(name string) (account, bool) {
	if changed, ok := a.changed[name]; ok {
		return value(changed), changed != nil
	}
	found, ok := a.image[name]
	return found, ok
}

// withID returns an account other than except that has the ID, or "".
func (a *accounts) withID(id int, except string) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.image)), maps.Keys(a.changed))
	slices.Sort(names)
	for _, name := range names {
		if found, ok := a.find(name); ok && found.id == id && name != except {
			return name
		}
	}
	return ""
}

// hasRegularID reports whether an account that the config has created has the ID.
func (a *accounts) hasRegularID(id int) bool {
	for _, other := range a.changed {
		if other != nil && other.id == id {
			return true
		}
	}
	return false
}

// nextID is the ID that useradd or groupadd picks for a new account.
func (a *accounts) nextID(system bool) int {
	if system {
		return unknownID
	}
	next := firstRegularID
	for _, other := range a.changed {
		if other != nil && other.id <= lastRegularID {
			next = max(next, other.id+1)
		}
	}
	return next
}

// createAccounts runs groupadd and useradd as Ignition does.
func (s *simulation) createAccounts() {
	for _, g := range s.config.Passwd.Groups {
		s.createGroup(g)
	}
	// The image's own Ignition config lists core, so core always comes first.
	users, core := s.config.Passwd.Users, types.PasswdUser{Name: "core"}
	if i := slices.IndexFunc(users, func(u types.PasswdUser) bool { return u.Name == core.Name }); i >= 0 {
		core = users[i]
	}
	if !util.IsFalse(core.ShouldExist) {
		for _, name := range []string{"adm", "sudo", "systemd-journal", "wheel"} {
			if deleted, ok := s.groups.changed[name]; ok && deleted == nil {
				s.refuse(name, "the group %s cannot be deleted, because CoreOS adds the user core to it; keep the group", name)
			}
		}
	}
	s.createUser(core)
	for _, u := range users {
		if u.Name != core.Name {
			s.createUser(u)
		}
	}
}

func (s *simulation) createGroup(g types.PasswdGroup) {
	existing, exists := s.groups.find(g.Name)
	switch {
	case util.IsFalse(g.ShouldExist):
		if exists && (existing.inUsr || g.Name == "root") {
			s.report(s.isSure(existing.presence), g.Name, "the group %s is part of the image, and groupdel cannot delete it; remove this entry", g.Name)
		}
		s.groups.changed[g.Name] = nil
		return
	case exists:
		s.report(s.isSure(existing.presence), g.Name, "CoreOS already has the group %s, and the boot stops when Ignition adds it again; remove it from passwd.groups", g.Name)
		if s.isSure(existing.presence) {
			return
		}
	}
	s.checkName("group", g.Name)
	s.checkField("group", g.Name, "password_hash", g.PasswordHash)
	s.groups.changed[g.Name] = &account{id: s.chooseID(&s.groups, "group", g.Name, g.Gid, value(g.System))}
}

// chooseID returns the ID of a new account, and refuses one that is taken.
func (s *simulation) chooseID(all *accounts, noun, name string, id *int, system bool) int {
	if id == nil {
		return all.nextID(system)
	}
	if *id < 0 || int64(*id) >= math.MaxUint32 {
		s.refuse(name, "the %s %s has the ID %d, which is not valid; use a number from 1001 to %d", noun, name, *id, lastRegularID)
	} else if other := all.withID(*id, name); other != "" {
		// A config that is fetched at boot could give the other account a different ID.
		s.report(!s.config.Incomplete || *id < firstRegularID, name, "the %s %s cannot have the ID %d, because the %s %s gets it first; choose another ID", noun, name, *id, noun, other)
	}
	return *id
}

func (s *simulation) createUser(u types.PasswdUser) {
	existing, exists := s.users.find(u.Name)
	if exists && existing.inUsr {
		changed := util.IsFalse(u.ShouldExist) || u.PasswordHash != nil || u.UID != nil && *u.UID != existing.id || u.HomeDir != nil
		s.report(changed && s.isSure(existing.presence), u.Name, "%s is a system user of the image, which Ignition cannot change or log in as; choose another name", u.Name)
		return
	}
	if util.IsFalse(u.ShouldExist) {
		s.users.changed[u.Name] = nil
		return
	}
	s.checkField("user", u.Name, "gecos", u.Gecos)
	s.checkField("user", u.Name, "password_hash", u.PasswordHash)
	s.checkField("user", u.Name, "home_dir", u.HomeDir)
	s.checkField("user", u.Name, "shell", u.Shell)
	s.checkMemberships(u)
	s.checkKeys(u)
	if exists {
		return
	}
	s.checkName("user", u.Name)
	s.users.changed[u.Name] = &account{id: s.chooseID(&s.users, "user", u.Name, u.UID, value(u.System))}
	if value(u.PrimaryGroup) == "" && !value(u.NoUserGroup) {
		if group, taken := s.groups.find(u.Name); taken {
			s.report(s.isSure(group.presence), u.Name, "useradd cannot create a group for the user %s, because a group of that name exists; add primary_group: %[1]s to the user", u.Name)
		}
		// The group gets the user's ID if that is free.
		id := s.users.changed[u.Name].id
		if id < firstRegularID || id > lastRegularID || s.groups.hasRegularID(id) {
			id = s.groups.nextID(value(u.System))
		}
		s.groups.changed[u.Name] = &account{id: id}
	}
	s.createHome(u)
}

// checkKeys finds files that people take for an OpenSSH public key. It never quotes them.
func (s *simulation) checkKeys(u types.PasswdUser) {
	for _, key := range u.SSHAuthorizedKeys {
		switch text := strings.TrimSpace(string(key)); {
		case strings.HasPrefix(text, "PuTTY-User-Key-File"), strings.HasPrefix(text, "-----BEGIN") && strings.Contains(text, "PRIVATE KEY"):
			s.warn(u.Name, "an SSH key of %s is a private key, which does not let anyone log in; use the public key, and replace the pair if others can read this one", u.Name)
		case strings.HasPrefix(text, "---- BEGIN SSH2"):
			s.warn(u.Name, "an SSH key of %s is in the format that PuTTY saves, which sshd does not read; convert it with ssh-keygen -i -f FILE", u.Name)
		}
	}
}

var usualName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.-]{0,30}[a-zA-Z0-9_.$-]?$`)

// checkName refuses only what every version of useradd and groupadd rejects.
func (s *simulation) checkName(noun, name string) {
	if name != "core" && !usualName.MatchString(name) {
		invalid := name == "" || name[0] == '-' || strings.ContainsAny(name, ":, \t\r\n")
		s.report(invalid, name, "%q is not a valid %s name on CoreOS; start with a letter, and use at most 32 letters, digits, dots, dashes and underscores", name, noun)
	}
}

// checkField never quotes the value, which may be a secret.
func (s *simulation) checkField(noun, name, key string, field *string) {
	switch text := value(field); {
	case strings.ContainsAny(text, ":\n"):
		s.refuse(name, "%s of the %s %s contains a colon or a line break, which the account files cannot store; remove it (trim removes a final line break)", key, noun, name)
	case (key == "home_dir" || key == "shell") && text != "" && text[0] != '/' && text[0] != '*' && !s.config.IsSecret(text):
		s.refuse(name, "%s of the %s %s must be an absolute path; start it with /", key, noun, name)
	}
}

func (s *simulation) checkMemberships(u types.PasswdUser) {
	if name := value(u.PrimaryGroup); s.needsGroup(name) {
		s.requireAccount(&s.groups, "group", name, u.Name, "the user "+u.Name)
	}
	for _, list := range u.Groups {
		if s.config.IsSecret(string(list)) {
			continue
		}
		// Ignition joins the groups with commas, so one item may name several.
		for name := range strings.SplitSeq(string(list), ",") {
			if !s.needsGroup(name) {
				continue
			}
			if group := s.requireAccount(&s.groups, "group", name, u.Name, "the user "+u.Name); group.inUsr {
				// Older versions of useradd, as in RHCOS, skip such a group silently.
				s.report(s.isSure(group.presence) && !s.config.OpenShift && !s.customImage, u.Name,
					"useradd cannot add %s to the group %s, which CoreOS keeps in /usr/lib/group, not in /etc/group; use a unit that copies the group to /etc/group and runs usermod", u.Name, name)
			}
		}
	}
}

// needsGroup is false for the ID of a group that exists. piezo does not know all IDs of the image's own groups.
func (s *simulation) needsGroup(name string) bool {
	id := parseID(name)
	return name != "" && (id == unknownID || id >= firstRegularID && id <= lastRegularID && !s.groups.hasRegularID(id))
}

// requireAccount reports a user or group that does not exist at the moment when neededBy refers to it.
func (s *simulation) requireAccount(all *accounts, noun, name, entryName, neededBy string) account {
	found, exists := all.find(name)
	if !exists && !s.config.IsSecret(name) {
		// OpenShift's pool config cannot add accounts, but any other fetched config can.
		sure := !s.customImage && (!s.config.Incomplete || s.config.OpenShift)
		s.report(sure, entryName, "%s needs the %s %q, which neither CoreOS nor the config has created by then; add it to passwd.%[2]ss, or correct the name", neededBy, noun, name)
	}
	return found
}

func (s *simulation) checkOwner(e entry) {
	if name := value(e.User.Name); name != "" {
		s.requireAccount(&s.users, "user", name, e.Path, e.Path)
	}
	if name := value(e.Group.Name); name != "" {
		s.requireAccount(&s.groups, "group", name, e.Path, e.Path)
	}
}

// createHome adds the files that useradd and Ignition put in a new user's home directory.
func (s *simulation) createHome(u types.PasswdUser) {
	name := cmp.Or(value(u.HomeDir), "/var/home/"+u.Name)
	if !path.IsAbs(name) || s.config.IsSecret(name) {
		return
	}
	home, hasKeys := s.resolveAll(name), len(u.SSHAuthorizedKeys) > 0
	switch {
	case s.lookup(home).kind != absent: // useradd leaves it as it is
	case value(u.NoCreateHome):
		if m := s.mountOf(home); hasKeys {
			s.report(m == nil || m.wiped, u.Name, "Ignition cannot write the SSH keys of %s, because the user has no home directory; remove no_create_home", u.Name)
		}
		return
	case s.checkWritable(u.Name, "the home directory "+name, home):
		s.noteWrite("the home directory of "+u.Name, home)
		s.put(home, node{kind: directory, origin: "useradd creates"})
		for _, skeleton := range []string{"/.bashrc", "/.bash_profile", "/.bash_logout"} {
			if s.lookup("/etc/skel"+skeleton).kind == file {
				s.written[home+skeleton] = node{kind: file, origin: "useradd creates"}
			}
		}
	default:
		return
	}
	if hasKeys {
		s.put(home+"/.ssh/authorized_keys.d/ignition", node{kind: file, origin: "ssh_authorized_keys creates"})
	}
}
