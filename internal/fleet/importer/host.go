package importer

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// ruleColumn holds the name of a row's imported rule.
const ruleColumn = "imported"

// A host is one machine of another tool's inventory. Values that differ from
// host to host go in its row, so that similar hosts can share a rule.
type host struct {
	tool, name string // these name its rule
	namespace  string // in Kubernetes, if it has one
	row        draft.Row
	rule       draft.Rule
	matchesAll bool     // it has no row and stands for many machines
	reads      []string // the Matchbox variables that its template uses
}

func newHost(tool, name string, at field) *host {
	return &host{tool: tool, name: name, row: draft.Row{Pos: at.pos, Cells: map[string]string{}}}
}

var (
	hostnameSyntax = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)
	// A plain cell means the same to a spreadsheet, a glob and a template.
	plainCell = regexp.MustCompile(`^[\w/]([\w ./:@,=+-]*[\w./=])?$`)
)

func (h *host) setHostname(f field) {
	switch name := strings.ToLower(f.text()); {
	case hostnameSyntax.MatchString(name):
		h.row.Cells["hostname"] = name
	case name != "":
		f.warn("%q is not a valid hostname and is not imported; add a hostname to the machine's row", f.peek())
	}
}

func (f field) mac() string {
	text := f.text()
	mac, err := hex.DecodeString(ident.Bare(text))
	if text != "" && (err != nil || len(mac) != 6) {
		f.fail("%s is %q, which is not a MAC address; write it like \"52:54:00:12:34:56\"", f.path, text)
		return ""
	}
	return net.HardwareAddr(mac).String()
}

// identify fills the column serial, uuid or mac.
func (h *host) identify(column string, f field) {
	value := f.text()
	switch {
	case value == "":
		return
	case column == "mac": // The cell can hold several MACs, and each one identifies the machine.
		if value = f.mac(); strings.Contains(h.row.Cells[column], value) {
			return
		}
		value = strings.TrimSpace(h.row.Cells[column] + " " + value)
	case inspect.Placeholder(value):
		f.warn("%s is a placeholder that does not identify a machine, and is not imported", f.path)
		return
	case column == "uuid":
		value = strings.ToLower(value)
		if _, ok := ident.ParseUUID(value); !ok {
			f.fail("%s is %q, which is not a UUID", f.path, value)
		}
	case !draft.FitsCell(value):
		f.fail("%s is %q, which machines.csv cannot hold as text; identify the machine by its MAC instead", f.path, value)
	}
	h.row.Cells[column] = value
}

// macKeys returns the MACs of the host's row in a form that can be compared.
func (h *host) macKeys() (keys []string) {
	for mac := range strings.FieldsSeq(h.row.Cells["mac"]) {
		if key := ident.MACKey(mac); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

var urlCredentials = regexp.MustCompile(`^([\w+.-]+://)?.*@`)

// setBMC fills the column bmc. Credentials never go into a fleet.
func (h *host) setBMC(f field) {
	address := urlCredentials.ReplaceAllString(f.text(), "$1")
	if address != f.peek() {
		f.warn("the user name and password in %s are not imported; %s", f.path, netrcHint)
	}
	switch {
	case address == "":
	case !draft.FitsCell(address):
		f.warn("%s is not a valid address, and is not imported", f.path)
	default:
		if h.row.Cells["bmc"] = address; strings.HasPrefix(strings.ToLower(address), "ipmi://") {
			f.warn(`this BMC address uses IPMI, but "piezo bmc" needs Redfish; change the address in machines.csv before you use it`)
		}
	}
}

const netrcHint = `"piezo bmc" reads them from the file that --netrc names`

// warnOfCredentials explains where a BMC's credentials go instead.
func warnOfCredentials(fields ...field) {
	for _, f := range fields {
		if !f.empty() {
			f.warn("%s is not imported, because BMC credentials do not belong in a fleet; %s", f.path, netrcHint)
		}
	}
}

// cell moves a value to a column of the host's row, if it is safe there, and
// returns what to write in the rule.
func (h *host) cell(column, value string) string {
	if !h.row.Addable() || !plainCell.MatchString(value) {
		return draft.Literal(value)
	}
	column = draft.Unique(identifier(column), "_", func(c string) bool { return h.row.Cells[c] != "" })
	h.row.Cells[column] = value
	return "{{ .vars." + column + " }}"
}

func (h *host) setVar(name, value string) {
	if h.row.Addable() && draft.FitsCell(value) {
		h.row.Cells[name] = value
	} else if value != "" {
		put(&h.rule.Vars, name, draft.Text(draft.Literal(value)))
	}
}

func (h *host) setDisk(role draft.Role) { put(&h.rule.Disks, rules.OS, role) }

// identifier turns text into a name that a template can use after a dot.
func identifier(text string) string {
	name := draft.Name(text, "_")
	if name == "" || name[0] <= '9' {
		return "x" + name
	}
	return name
}

func put[M ~map[string]V, V any](m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// A sharedRule is the rule of all hosts that differ only in their rows.
type sharedRule struct {
	rule     draft.Rule
	pos      problem.Pos
	notes    []string
	existing []byte // its file, if an earlier import wrote it
}

func (h *host) namedRule(name string) draft.Rule {
	rule := h.rule
	if rule.Name = name; !h.matchesAll {
		rule.Match = draft.Match{"vars." + ruleColumn: draft.Quote(name)}
	}
	return rule
}

// add converts one host. Its warnings are also written at the top of its rule,
// where a reviewer sees them.
func (im *importer) add(convert func() *host) {
	before := len(im.Problems)
	h := convert()
	if h == nil {
		return
	}
	key := fmt.Sprintf("%s %t %s", h.tool, h.matchesAll, draft.YAML(h.rule))
	shared := im.byText[key]
	if shared == nil {
		shared = &sharedRule{pos: h.row.Pos}
		if !im.reuseRule(shared, h) {
			name := draft.Name(h.tool+" "+cmp.Or(h.name, h.row.Cells["mac"]), "-")
			shared.rule = h.namedRule(draft.Unique(name, "-", func(name string) bool { return im.rules[name] != nil }))
		}
		im.byText[key], im.rules[shared.rule.Name] = shared, shared
	}
	for _, p := range im.Problems[before:] {
		if !slices.Contains(shared.notes, p.Message) {
			shared.notes = append(shared.notes, p.Message)
		}
	}
	if !h.matchesAll {
		h.row.Cells[ruleColumn] = shared.rule.Name
		im.Rows = append(im.Rows, h.row)
	}
}
