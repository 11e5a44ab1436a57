package rules

import (
	"maps"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

// A machine is the facts under decision, and what follows from them alone.
type machine struct {
	facts   *inspect.Facts // disks and ports in physical order
	subject *match.Subject
	tree    func() expand.Data // the facts as templates see them, made when first needed
	row     *inventory.Row     // nil if the machine is unlisted
	rowVars expand.Data
	// ownStamps remembers whether each stamp is this machine's, since comparing ids takes time.
	ownStamps map[*inspect.Stamp]bool
}

// A resolver computes one machine's settings from a stack of layers. Settings may
// read each other through template actions, so each is resolved when first needed.
type resolver struct {
	*machine
	layers   []*layer
	data     expand.Data
	lazy     expand.Data // see lazyData
	reads    reads       // of the value that is being expanded
	regexes  match.Budget
	problems problem.List
	progress map[string]progress
	tally    expand.Tally // all settings share the limits of one template
	guessed  bool         // a role has devices that assumed facts cannot confirm
	failures int          // the number of values that could not be resolved

	protectedIDs   []ProtectedID
	invalidMatches problem.List // those of problems that come from a match's values, once its actions have run

	varSetters map[string][]setter[*variable]
	hostname   string
	labels     map[string]string
	disks      devicePool
	erase      map[string]Erase
	diskRoles  map[string]DiskRole
	diskSpecs  map[string]setter[*diskRoleSpec]
	nics       devicePool
	nicRoles   map[string]NICRole
}

type progress int

const (
	running progress = iota + 1
	resolved
	failed
)

func newResolver(m *machine, layers []*layer) *resolver {
	r := &resolver{machine: m, layers: layers, progress: map[string]progress{}}
	r.data = expand.Data{"vars": expand.Data{}, "labels": expand.Data{}, "disks": expand.Data{}, "nics": expand.Data{}}
	r.varSetters = settersByKey(layers, func(l *layer) map[string]*variable { return l.Vars })
	maps.Copy(r.section("vars"), m.rowVars)
	return r
}

// dataWithFacts returns all that templates see. It adds the facts only now, because that takes time.
func (r *resolver) dataWithFacts() expand.Data {
	r.data["facts"] = r.tree()
	for _, key := range []string{"system", "firmware", "cpu"} {
		r.data[key] = expand.Data{}
	}
	for _, key := range []string{"system", "firmware", "cpu", "memory"} {
		if v, ok := r.tree()[key]; ok {
			r.data[key] = v
		}
	}
	return r.data
}

func (r *resolver) section(key string) expand.Data { return r.data[key].(expand.Data) }

func (r *resolver) invalid(pos problem.Pos, format string, args ...any) {
	r.problems.Add(problem.Invalid, pos, format, args...)
}

func (r *resolver) unsafe(pos problem.Pos, format string, args ...any) {
	r.problems.Add(problem.Unsafe, pos, format, args...)
}

func (r *resolver) warn(pos problem.Pos, format string, args ...any) {
	r.problems.Add(problem.Advice, pos, format, args...)
}

// resolve resolves a setting once, and reports whether that worked. In a cycle it
// reports true, and the template that reads the setting fails on the missing key.
func (r *resolver) resolve(key string) bool {
	if state := r.progress[key]; state != 0 {
		return state != failed
	}
	r.progress[key] = running
	var ok bool
	switch key {
	case "hostname":
		ok = r.resolveHostname()
	case "labels":
		ok = r.resolveLabels()
	case "disks":
		ok = r.resolveDisks()
	case "nics":
		ok = r.resolveNICs()
	default:
		ok = r.resolveVar(strings.TrimPrefix(key, "vars."))
	}
	r.progress[key] = failed
	if ok {
		r.progress[key] = resolved
	}
	return ok
}

// lazyData returns the data that a setting's actions see. It resolves each other setting when an action reads it.
func (r *resolver) lazyData() expand.Data {
	if r.lazy != nil {
		return r.lazy
	}
	read := func(setting string, in expand.Data, key string) expand.Lazy {
		return func() any {
			ok := r.resolve(setting)
			if r.reads.failed = r.reads.failed || !ok; r.progress[setting] == running {
				r.reads.cycle = " (." + setting + " itself depends on this value)"
			}
			return in[key]
		}
	}
	vars := maps.Clone(r.section("vars"))
	for name := range r.varSetters {
		vars[name] = read("vars."+name, r.section("vars"), name)
	}
	r.lazy = maps.Clone(r.dataWithFacts())
	r.lazy["vars"] = vars
	for _, key := range []string{"hostname", "labels", "disks", "nics"} {
		r.lazy[key] = read(key, r.data, key)
	}
	return r.lazy
}

// reads is what went wrong with the other settings that one value's actions read.
type reads struct {
	failed bool
	cycle  string // a note for the error message
}

// expand runs a value's template actions. If a setting that they read has failed,
// it adds no problem of its own.
func (r *resolver) expand(t *template) (string, expand.Origin, bool) {
	if r.tally.Spent() {
		return "", 0, false
	}
	defer func(outer reads) { r.reads = outer }(r.reads)
	r.reads = reads{}
	text, origin, err := t.parsed.Text(r.lazyData(), &r.tally)
	switch {
	case r.reads.failed:
	case r.tally.Spent():
		r.invalid(t.pos, "%v (the limit is for all of a machine's settings together)", err)
	case err != nil:
		r.invalid(t.pos, "%v%s", err, r.reads.cycle)
	case strings.Trim(text, " \t\n"+authorStart+authorEnd) == "":
		r.invalid(t.pos, "%s gives an empty result for this machine; give it a value", scalar.Quote(t.node.Value))
	default:
		return text, origin, true
	}
	return "", 0, false
}

func (r *resolver) resolveHostname() bool {
	v := mergeValue(r, "hostname", func(l *layer) *value[hostname] { return l.Hostname }).value
	var host hostname
	var ok bool
	switch {
	case r.row != nil && (r.row.Hostname != "" || r.row.InvalidHostname):
		host, ok = hostname(r.row.Hostname), !r.row.InvalidHostname
	case v == nil:
		return true
	default:
		host, ok = v.get(r)
	}
	r.hostname, r.data["hostname"] = string(host), string(host)
	if !ok {
		r.data["hostname"] = "draft"
	}
	return ok
}

func (r *resolver) resolveLabels() bool {
	r.labels = map[string]string{}
	all := true
	merged := mergeMap(r, "the label ", func(l *layer) map[string]*value[labelText] { return l.Labels })
	for _, key := range sortedKeys(merged) {
		label, ok := merged[key].value.get(r)
		r.labels[key], r.section("labels")[key] = string(label), string(label)
		all = all && ok
	}
	return all
}
