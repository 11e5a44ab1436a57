package rootfs

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/unitname"
)

const unitDirectory = "/etc/systemd/system/"

// writeUnits writes units and drop-ins as Ignition does: they replace a file, but not a directory.
func (s *simulation) writeUnits() {
	write := func(name, relative string) {
		resolved := s.resolve(unitDirectory + relative)
		if s.lookup(resolved).kind == directory {
			s.refuse(name, "Ignition cannot write %s, because %s is a directory; remove one of the two", name, resolved)
		} else if s.checkWritable(name, name, resolved) {
			s.written[resolved] = node{kind: file, origin: byConfig}
		}
	}
	for _, u := range s.config.Systemd.Units {
		for _, dropin := range u.Dropins {
			if dropin.Contents != nil {
				write(dropin.Name, u.Name+".d/"+dropin.Name)
			}
		}
		if value(u.Contents) != "" {
			write(u.Name, u.Name)
		}
	}
}

// A unitSource is a unit's own text, or one of its drop-ins.
type unitSource struct {
	entry  string // its name in the config
	dropin string // its file name; empty for the unit's own text
	text   string
	known  bool // false for a secret, or for a file that is fetched at boot
}

// A configuredUnit is a unit for which the config has any text.
type configuredUnit struct {
	name    string
	sources []unitSource
	enabled bool
}

// configuredUnits collects units from systemd.units and from storage.files, without the masked ones.
func (s *simulation) configuredUnits() []configuredUnit {
	units := make([]configuredUnit, 0, len(s.config.Systemd.Units))
	var masked []string
	for _, u := range s.config.Systemd.Units {
		configured, known := configuredUnit{name: u.Name, enabled: value(u.Enabled)}, !s.config.IsSecret(u.Name)
		if value(u.Contents) != "" {
			configured.sources = []unitSource{{u.Name, "", *u.Contents, known}}
		}
		for _, dropin := range u.Dropins {
			configured.sources = append(configured.sources, unitSource{dropin.Name, dropin.Name, value(dropin.Contents), known})
		}
		if units = append(units, configured); value(u.Mask) {
			masked = append(masked, u.Name)
		}
	}
	for i, f := range s.config.Storage.Files {
		relative, inDirectory := strings.CutPrefix(f.Path, unitDirectory)
		name, dropin, isDropin := strings.Cut(relative, ".d/")
		if !inDirectory || strings.Contains(name+dropin, "/") || isDropin && !strings.HasSuffix(dropin, ".conf") || unitSections[path.Ext(name)] == "" {
			continue
		}
		at := slices.IndexFunc(units, func(u configuredUnit) bool { return u.name == name })
		if at < 0 {
			at, units = len(units), append(units, configuredUnit{name: name})
		}
		text, known := s.text(&s.config.Storage.Files[i])
		units[at].sources = append(units[at].sources, unitSource{f.Path, dropin, text, known})
	}
	return slices.DeleteFunc(units, func(u configuredUnit) bool { return len(u.sources) == 0 || slices.Contains(masked, u.name) })
}

// unitSections has the section that each type of unit adds to [Unit] and [Install].
var unitSections = map[string]string{
	".service": "Service", ".socket": "Socket", ".mount": "Mount", ".automount": "Automount", ".swap": "Swap",
	".timer": "Timer", ".path": "Path", ".slice": "Slice", ".scope": "Scope", ".target": "Target", ".device": "Device",
}

func (s *simulation) checkUnits() {
	var buffer settings
	for _, u := range s.configuredUnits() {
		slices.SortStableFunc(u.sources, func(a, b unitSource) int { return cmp.Compare(a.dropin, b.dropin) })
		all, known := buffer[:0], true
		for _, source := range u.sources {
			if known = known && source.known; source.known {
				all = s.readUnit(u.name, source, all)
			}
		}
		if buffer = all; known {
			s.checkUnit(u, all)
		}
	}
}

var semicolonComment = regexp.MustCompile(`(?m)^([ \t]*);`)

// readUnit appends a file's settings, and warns about the lines that systemd ignores.
func (s *simulation) readUnit(name string, source unitSource, all settings) settings {
	text := strings.TrimPrefix(source.text, "\uFEFF")
	if strings.Contains(text, ";") {
		text = semicolonComment.ReplaceAllString(text, "${1}#")
	}
	if strings.Contains(text, "\\\n") || strings.Contains(text, "\\\r\n") {
		text = joinContinuedLines(text)
	}
	start, own := len(all), unitSections[path.Ext(name)]
	all, badLine := parseSettings(text, all)
	if badLine > 0 {
		s.warn(source.entry, "systemd ignores line %d of %s, which is not KEY=VALUE inside a section; check for a missing [%s] above it, or a missing \\ on the line before",
			badLine, source.entry, own)
	}
	for _, line := range all[start:] {
		if line.key == "" && line.section != "Unit" && line.section != "Install" && line.section != own && !strings.HasPrefix(line.section, "X-") {
			s.warn(source.entry, "systemd ignores the section [%.40s] of %s; this type of unit has [Unit], [%s] and [Install]", line.section, source.entry, own)
		}
		if home := homeSections[line.key]; home != "" && home != line.section && slices.Contains([]string{"Unit", "Service", "Install"}, line.section) {
			s.warn(source.entry, "systemd ignores %s= in the section [%s] of %s; move it to [%s]", line.key, line.section, source.entry, home)
		}
		if line.key == "Type" && line.section == "Service" && line.value != "" && !slices.Contains(serviceTypes, line.value) {
			s.warn(source.entry, "systemd ignores Type=%.40s in %s; %s", line.value, source.entry, problem.Suggest(line.value, serviceTypes))
		}
	}
	return all
}

// homeSections has the right section for the keys that are most often put in another.
var homeSections = map[string]string{
	"After": "Unit", "Before": "Unit", "Wants": "Unit", "Requires": "Unit", "RequiresMountsFor": "Unit",
	"ConditionPathExists": "Unit", "ConditionFirstBoot": "Unit", "WantedBy": "Install", "RequiredBy": "Install",
	"ExecStart": "Service", "Restart": "Service", "RemainAfterExit": "Service",
}

// joinContinuedLines joins each line that ends in a backslash with the next. It adds empty lines, so that line numbers stay.
func joinContinuedLines(text string) string {
	var joined strings.Builder
	pending := 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		switch backslashes := len(line) - len(strings.TrimRight(line, `\`)); {
		case isComment && pending > 0:
			pending++
		case !isComment && backslashes%2 == 1:
			joined.WriteString(line[:len(line)-1] + " ")
			pending++
		default:
			joined.WriteString(line + strings.Repeat("\n", pending+1))
			pending = 0
		}
	}
	return joined.String()
}

// If a unit that one of earlyTargets requires fails, the boot ends in emergency mode.
var earlyTargets = []string{"local-fs.target", "sysinit.target", "basic.target"}

func (u configuredUnit) isRequiredBy(all settings, targets ...string) bool {
	return u.enabled && slices.ContainsFunc(all.list("Install", "RequiredBy"), func(list string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(target string) bool { return slices.Contains(targets, target) })
	})
}

func (s *simulation) checkUnit(u configuredUnit, all settings) {
	first := u.sources[0]
	if first.dropin != "" {
		// The rest of the unit is in the image.
		commands := slices.IndexFunc(all, func(line setting) bool { return line.key == "ExecStart" })
		if commands >= 0 && all[commands].value != "" && all.last("Service", "Type") != "oneshot" {
			s.warn(first.entry, "a drop-in adds a second ExecStart= to %s, which systemd allows only with Type=oneshot; put an empty ExecStart= before it", u.name)
		}
		return
	}
	if fault := loadFault(u.name, all); fault != "" {
		// systemd cannot even start the default target if that requires a unit that does not load.
		s.report(u.isRequiredBy(all, earlyTargets...) || u.isRequiredBy(all, "multi-user.target", "default.target"), first.entry, "systemd will not load %s: %s", u.name, fault)
	} else if fault := s.startFault(u.name, all); fault != "" {
		conditional := all.hasPrefix("Unit", "Condition") || strings.Contains(all.last("Mount", "Options"), "nofail")
		s.report(u.isRequiredBy(all, earlyTargets...) && !conditional, first.entry, "%s will fail to start: %s", u.name, fault)
	}
}

func invalidInUnitName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`:-_.\@`, r)
}

// loadFault returns why systemd refuses to load a unit, or "".
func loadFault(name string, all settings) string {
	if len(name) > 255 || name[0] == '@' || strings.ContainsFunc(name, invalidInUnitName) {
		return `a unit's name may contain only letters, digits and :-_.\@; use systemd-escape to make the name`
	}
	switch section := unitSections[path.Ext(name)]; section {
	case "Service":
		return serviceFault(all)
	case "Mount", "Automount":
		if section == "Mount" && all.last(section, "What") == "" {
			return "it has no What=; add the device to [Mount]"
		}
		return nameFault(name, "Where", all.last(section, "Where"))
	case "Swap":
		return nameFault(name, "What", all.last(section, "What"))
	case "Timer":
		if !all.hasPrefix(section, "On") {
			return "it never elapses; add OnCalendar= or OnBootSec= to [Timer]"
		}
	case "Socket":
		if !all.hasPrefix(section, "Listen") {
			return "it does not listen anywhere; add ListenStream= to [Socket]"
		}
	case "Path":
		if !all.hasPrefix(section, "Path") && !all.hasPrefix(section, "DirectoryNotEmpty") {
			return "it watches no path; add PathExists= or PathChanged= to [Path]"
		}
	}
	return ""
}

// nameFault checks a unit that must be named after a path.
func nameFault(name, key, target string) string {
	if !path.IsAbs(target) || strings.Contains(target, "%") {
		return "" // systemd takes the path from the name, or expands specifiers first
	}
	if want := unitname.FromPath(path.Clean(target)) + path.Ext(name); name != want {
		return fmt.Sprintf("its name does not match %s=%s; name it %s", key, target, want)
	}
	return ""
}

func serviceFault(all settings) string {
	commands, kind, restart := all.list("Service", "ExecStart"), all.last("Service", "Type"), all.last("Service", "Restart")
	switch {
	case len(commands) == 0 && all.last("Unit", "SuccessAction") == "" && all.last("Service", "ExecStop") == "":
		return "it has no ExecStart=; add one to [Service]"
	case len(commands) == 0 && slices.Contains(serviceTypes, kind) && kind != "oneshot":
		return "it has no ExecStart=; add one to [Service], or set Type=oneshot"
	case len(commands) == 0 && all.last("Unit", "SuccessAction") == "" && all.last("Service", "RemainAfterExit") == "":
		return "it has only ExecStop=; add RemainAfterExit=yes"
	case kind == "dbus" && all.last("Service", "BusName") == "":
		return "Type=dbus needs a name on the bus; add BusName="
	case isRelative(all.last("Service", "WorkingDirectory")):
		return "WorkingDirectory= is a relative path; use an absolute path"
	case len(commands) > 1 && kind != "oneshot":
		return "it has more than one ExecStart=; set Type=oneshot, or put an empty ExecStart= before the one to keep"
	case kind == "oneshot" && (restart == "always" || restart == "on-success"):
		return "Type=oneshot does not allow Restart=" + restart + "; use Restart=on-failure"
	}
	for _, key := range []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPost"} {
		for _, command := range all.list("Service", key) {
			if fault := commandFault(command); fault != "" {
				return key + "= " + fault
			}
		}
	}
	return ""
}

var (
	serviceTypes = strings.Fields("simple exec forking oneshot dbus notify notify-reload idle")

	closedQuotes = regexp.MustCompile(`^([^"'\\]|\\.|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\\?$`)
	// These are the letters and digits that no version of systemd has as a specifier.
	unknownSpecifier = regexp.MustCompile(`%[0-9ekxzFKOQXZ]`)
)

// isRelative is false for a path that systemd expands first, or whose faults it ignores.
func isRelative(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], `/%"'~-`)
}

// commandFault returns why systemd cannot read a command line, or "".
func commandFault(command string) string {
	switch p := program(command); {
	case p == "":
	case strings.Contains(p, "/") && isRelative(p):
		return "names its program by a relative path; use an absolute path"
	case strings.ContainsAny(command, `"'`) && !closedQuotes.MatchString(command):
		return "has a quote that is not closed; close it, or put a backslash before it"
	case strings.Contains(command, "%"):
		if found := unknownSpecifier.FindString(strings.ReplaceAll(command, "%%", "")); found != "" {
			return "contains " + found + ", which systemd reads as an unknown specifier; write %" + found
		}
	}
	return ""
}

// program returns the first word of a command, or "" if systemd ignores the command's failure.
func program(command string) string {
	rest := strings.TrimLeft(command, "@-:+!|")
	if strings.Contains(command[:len(command)-len(rest)], "-") {
		return ""
	}
	if i := strings.IndexAny(rest, " \t"); i >= 0 {
		return rest[:i]
	}
	return rest
}

// startFault returns why a unit that loads cannot start, or "".
func (s *simulation) startFault(name string, all settings) string {
	if where := cmp.Or(all.last("Mount", "Where"), all.last("Automount", "Where")); path.IsAbs(where) && !strings.Contains(where, "%") {
		where = path.Clean(where)
		if parent, n := s.firstNonDirectory(where + "/"); n.kind == link {
			return fmt.Sprintf("%s is a link, and systemd does not mount through links; mount it at %s, and rename the unit", parent, persistentPath(s.resolveAll(where)))
		}
		if top := s.mountPoint(where); s.lookup(top).kind == absent {
			return fmt.Sprintf("%s cannot be created, because / is read-only on CoreOS; mount it at /var%s, and rename the unit", top, where)
		}
	}
	if path.Ext(name) != ".service" || all.hasPrefix("Service", "ExecStartPre") {
		return ""
	}
	for _, command := range all.list("Service", "ExecStart") {
		if p := program(command); path.IsAbs(p) {
			if f := s.written[s.resolve(p)].entry; f != nil && f.Contents.Source != nil && value(f.Mode)&0o111 == 0 {
				return fmt.Sprintf("its program %s is not executable; give that file mode: 0755", f.Path)
			}
		}
	}
	return ""
}
