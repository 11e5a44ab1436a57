package importer

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/problem"
)

// A diskMatch gathers conditions that must all hold for one disk. A hint that
// cannot become one is an error: without it, another disk might match.
type diskMatch struct {
	host   *host // its row receives the disk's IDs; may be nil
	match  draft.Match
	unique bool // an ID in the match identifies exactly one disk
}

func (m *diskMatch) add(fact string, matcher *yaml.Node) {
	switch all := m.match["all"]; {
	case m.match[fact] == nil:
		put(&m.match, fact, matcher)
	case all == nil:
		m.match["all"] = draft.List(draft.Map(fact, matcher))
	default:
		all.Content = append(all.Content, draft.Map(fact, matcher))
	}
}

// role takes the first of several disks, as the other tools do. If an ID
// matches two disks, the machine is still refused.
func (m *diskMatch) role() draft.Role {
	if m.unique {
		return draft.Role{Match: m.match}
	}
	return draft.Role{Match: m.match, Pick: "first"}
}

// hintFacts maps Ironic's text hints to facts.
var hintFacts = map[string]string{
	"name": "name", "by_path": "path", "hctl": "hctl", "model": "model", "vendor": "vendor", "serial": "serial",
	"wwn": "wwn", "wwn_with_extension": "wwn", "wwn_vendor_extension": "wwn", "tran": "transport",
}

// shortWWN is the first half of a 128-bit WWN.
var shortWWN = regexp.MustCompile(`(?i)^0x6[0-9a-f]{15}$`)

// globs are the patterns for a fact that has a hint's value.
func globs(hint, value string) []string {
	switch {
	case hint == "name":
		value = strings.TrimPrefix(value, "/dev/")
	case hint == "wwn" && shortWWN.MatchString(value):
		return []string{value, value + strings.Repeat("?", 16)}
	case hint == "wwn_vendor_extension":
		return []string{"*" + draft.Glob(strings.TrimPrefix(value, "0x"))}
	}
	return []string{draft.Glob(value)}
}

func anyOf(patterns []string) *yaml.Node {
	list := draft.List()
	for _, pattern := range patterns {
		list.Content = append(list.Content, draft.Quote(draft.Literal(pattern)))
	}
	if len(patterns) == 1 {
		return list.Content[0]
	}
	return list
}

func (m *diskMatch) equal(hint, value string) {
	fact, patterns := hintFacts[hint], globs(hint, value)
	id := slices.Contains([]string{"serial", "wwn", "path"}, fact) && hint != "wwn_vendor_extension"
	m.unique = m.unique || id || fact == "name"
	if !id || m.host == nil {
		m.add(fact, anyOf(patterns))
		return
	}
	cell := m.host.cell("os_"+fact, patterns[0])
	if len(patterns) == 1 {
		m.add(fact, draft.Quote(cell))
	} else {
		m.add(fact, draft.List(draft.Quote(cell), draft.Quote(cell+strings.TrimPrefix(patterns[1], patterns[0]))))
	}
}

func (m *diskMatch) contains(hint, part string) {
	if hint == "name" {
		part = strings.TrimPrefix(part, "/dev/")
	}
	m.add(hintFacts[hint], anyOf([]string{"*" + draft.Glob(part) + "*"}))
}

// device matches a disk by its kernel name or by a link in /dev/disk.
func (m *diskMatch) device(f field, path string) {
	switch name, inDev := strings.CutPrefix(path, "/dev/"); {
	case strings.HasPrefix(path, "/dev/disk/"):
		m.equal("by_path", path)
	case inDev && name != "" && !strings.Contains(name, "/"):
		f.warn(kernelNameWarning)
		m.equal("name", path)
	default:
		f.fail("%q is neither a disk's kernel name nor a link in /dev/disk; name the disk by one of these", path)
	}
}

const kernelNameWarning = "the disk is chosen by a kernel name, which can change between boots; match its serial, wwn or path instead"

// ironicHints translates a root_device map.
func ironicHints(hints field, h *host) *diskMatch {
	m := &diskMatch{host: h}
	for hint, f := range hints.entries {
		switch {
		case f.peek() == "":
			f.fail("the hint %s is empty; give it a value or remove it", hint)
		case hint == "size":
			m.ironicSize(f)
		case hint == "rotational":
			m.add(hint, draft.Word(strconv.FormatBool(f.boolean())))
		case hintFacts[hint] == "":
			f.fail("unknown hint %q; %s", hint, problem.Suggest(hint, append(slices.Collect(maps.Keys(hintFacts)), "size", "rotational")))
		case f.node.Tag != "!!str" && f.json:
			f.fail("the hint %s must be text; put it in quotes", hint)
		default:
			m.ironicText(hint, f)
		}
	}
	hints.markRead()
	return m
}

var hintOperator = regexp.MustCompile(`(?s)^(<(?:in|or|all-in|range-in)>|s[=!<>]=|s[<>]|[=!<>]=|[=<>])?\s*(.*)$`)

func splitHint(f field) (operator string, operands []string) {
	parts := hintOperator.FindStringSubmatch(f.text())
	operator, operands = parts[1], parts[2:]
	if operator == "<or>" || operator == "<in>" {
		operands = strings.Split(parts[2], operator)
	}
	for i := range operands {
		operands[i] = strings.TrimSpace(operands[i])
	}
	if operands = slices.DeleteFunc(operands, func(s string) bool { return s == "" }); len(operands) == 0 {
		f.fail("%s has an operator and no value; add one", f.path)
		return "", []string{"1"}
	}
	return operator, operands
}

func (m *diskMatch) ironicText(hint string, f field) {
	if hint == "name" && !strings.Contains(f.peek(), "/dev/disk/") {
		f.warn(kernelNameWarning)
	} else if hint == "name" {
		hint = "by_path"
	}
	fact := hintFacts[hint]
	switch operator, operands := splitHint(f); operator {
	case "", "s==":
		m.equal(hint, operands[0])
	case "s!=": // In Ironic, this also matches a disk that lacks the fact.
		m.add("any", draft.List(
			draft.Map(fact, draft.Map("not", anyOf(globs(hint, operands[0])))),
			draft.Map(fact, draft.Map("exists", draft.Word("false")))))
	case "<in>":
		if len(operands) > 1 {
			f.warn("%s has several <in> terms; like Ironic, the rule uses only the first", f.path)
		}
		m.contains(hint, operands[0])
	case "<or>":
		var patterns []string
		for _, operand := range operands {
			patterns = append(patterns, globs(hint, operand)...)
		}
		m.add(fact, anyOf(patterns))
	default:
		f.fail("piezo cannot compare text with %s; rewrite the hint with s==, s!=, <in> or <or>", operator)
	}
}

var sizeRange = regexp.MustCompile(`^([(\[]) +(\S+) +(\S+) +([)\]])$`)

func (m *diskMatch) ironicSize(f field) {
	size := func(operator, text string) *yaml.Node {
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil || n == 0 {
			f.fail("the size %q is not a positive whole number of GiB; correct the hint", text)
		}
		return draft.Quote(operator + " " + strconv.FormatUint(n, 10) + "GiB")
	}
	operator, operands := splitHint(f)
	bounds := sizeRange.FindStringSubmatch(operands[0])
	switch {
	case operator == "":
		m.add("size", size("==", operands[0]))
	case operator == "=":
		m.add("size", size(">=", operands[0]))
	case operator == "<range-in>" && bounds != nil:
		operators := map[string]string{"(": ">", "[": ">=", ")": "<", "]": "<="}
		if bounds[2] != "0" {
			m.add("size", size(operators[bounds[1]], bounds[2]))
		}
		m.add("size", size(operators[bounds[4]], bounds[3]))
	case operator == "<or>":
		f.warn("Ironic never matches <or> on a size; the rule takes a disk of any of these sizes")
		sizes := draft.List()
		for _, operand := range operands {
			sizes.Content = append(sizes.Content, size("==", operand))
		}
		m.add("size", sizes)
	case len(operator) <= 2 && operator[0] != 's':
		m.add("size", size(operator, operands[0]))
	default:
		f.fail("%q is not a comparison of sizes; write it like \">= 400\" or \"<range-in> [ 400 500 ]\"", f.peek())
	}
}

// metal3Hints maps the text hints of rootDeviceHints to Ironic's.
var metal3Hints = map[string]string{
	"hctl": "hctl", "serialNumber": "serial", "wwn": "wwn",
	"wwnWithExtension": "wwn_with_extension", "wwnVendorExtension": "wwn_vendor_extension",
}

// rootDeviceHints sets a host's disk. Metal3 and the agent installer share
// the hints' names, but not the unit of size.
func (h *host) rootDeviceHints(hints field, unit string) {
	m := &diskMatch{host: h}
	known := append(slices.Sorted(maps.Keys(metal3Hints)), "deviceName", "model", "vendor", "minSizeGigabytes", "rotational")
	for key, f := range hints.entries {
		if !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, key) }) {
			f.fail("unknown hint %q; %s", key, problem.Suggest(key, known))
		}
	}
	for _, hint := range known {
		switch f := hints.get(hint); {
		case f.text() == "":
		case hint == "deviceName":
			m.device(f, f.text())
		case hint == "model", hint == "vendor":
			m.contains(hint, f.text())
		case hint == "rotational":
			m.add(hint, draft.Word(strconv.FormatBool(f.boolean())))
		case hint != "minSizeGigabytes":
			m.equal(metal3Hints[hint], f.text())
		case f.number() < 0:
			f.fail("%s is negative; correct the hint", f.path)
		case f.number() > 0:
			m.add("size", draft.Quote(">= "+strconv.Itoa(f.number())+unit))
		}
	}
	hints.markRead()
	if m.match == nil {
		hints.warn(noDiskWarning)
		return
	}
	h.setDisk(m.role())
}

const noDiskWarning = "no install disk is given; if the machine has several disks, add a match or a pick to disks.os in its rule"
