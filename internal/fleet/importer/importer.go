// Package importer converts other tools' files. Inventories go in, and rules and
// rows for a fleet come out, with a warning for each setting that is dropped.
// Start with [Read].
package importer

import (
	"encoding/json"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A Result is a config to print or, if Text is nil, additions to a fleet.
type Result struct {
	Text []byte
	draft.Draft
	unlisted bool // a rule is meant for machines without a row
}

// FleetFile is the fleet.yaml of a fleet that starts with this import.
func (r *Result) FleetFile(name string) draft.File {
	text := "version: 1\nname: " + string(draft.YAML(draft.Text(name)))
	if r.unlisted {
		text += "unlisted: allow\n"
	}
	return draft.File{Path: "fleet.yaml", Data: []byte(text)}
}

type importer struct {
	Result
	dir                string
	existingRules      []existingRule
	sources            []field // every document
	configs            int     // how many documents are printed and not added to the fleet
	pendingHosts       []func() *host
	groups             []field
	secrets            map[string][]field // by name
	installConfigHosts []field
	nmstateConfigs     []*nmstateConfig
	profiles           map[string]field   // by id
	ports              map[string][]field // by node
	templates          map[string]*template
	rules              map[string]*sharedRule // by name
	byText             map[string]*sharedRule
}

// Read converts files, Matchbox data folders and, for "-", stdin. It detects
// each format from the content. The new rules fit the fleet that is in dir.
func Read(names []string, stdin io.Reader, dir string) *Result {
	im := &importer{
		dir:     dir,
		secrets: map[string][]field{}, profiles: map[string]field{}, ports: map[string][]field{},
		templates: map[string]*template{}, rules: map[string]*sharedRule{}, byText: map[string]*sharedRule{},
	}
	for _, name := range im.files(names) {
		data, err := readFile(name, stdin)
		if name == "-" {
			name = "stdin"
		}
		if err != nil {
			im.Problems.Add(problem.Invalid, problem.Pos{File: name}, "%v", problem.Cause(err))
			continue
		}
		im.read(name, data)
	}
	im.finish()
	return &im.Result
}

func (im *importer) read(name string, data []byte) {
	data = yamldoc.Text(data)
	var config struct{ Ignition, IgnitionVersion json.RawMessage }
	if json.Unmarshal(data, &config) == nil && (config.Ignition != nil || config.IgnitionVersion != nil) {
		text, problems := toButane(name, data)
		im.Text, im.Problems, im.configs = text, append(im.Problems, problems...), im.configs+1
		return
	}
	before := len(im.Problems)
	docs := im.parse(name, data)
	if len(docs) == 0 && len(im.Problems) == before {
		im.Problems.Add(problem.Invalid, problem.Pos{File: name}, "the file is empty")
	}
	for _, doc := range docs {
		im.classify(doc)
	}
}

func (im *importer) parse(name string, data []byte) (docs []field) {
	src := &source{name: name, json: json.Valid(data), read: map[*yaml.Node]bool{}, problems: &im.Problems}
	if src.json {
		data = jsonToYAML(data)
	}
	roots, problems := yamldoc.Parse(name, data)
	im.Problems = append(im.Problems, problems...)
	for _, root := range roots {
		docs = append(docs, field{source: src, node: root, pos: yamldoc.Pos(name, root)})
	}
	return docs
}

// classify detects a document's format. Hosts are converted later, because they
// refer to other documents.
func (im *importer) classify(doc field) {
	doc.path = ""
	list := doc
	for _, key := range []string{"items", "nodes", "ports"} {
		if doc.has(key) && !doc.has("uuid") && !doc.has("name") && !list.is(yaml.SequenceNode) {
			list = doc.get(key)
		}
	}
	if list.is(yaml.SequenceNode) {
		for _, item := range list.list() {
			im.classify(item)
		}
		return
	}
	kind := ""
	if doc.has("kind") {
		kind = strings.ToLower(doc.get("kind").text())
	}
	switch {
	case !doc.is(yaml.MappingNode):
		doc.fail(unknownFormat)
	case kind == "machineconfig":
		im.Text, im.configs = stripPool(doc), im.configs+1
		return
	case kind == "agentconfig", kind == "" && doc.has("hosts"):
		doc.ignore("apiVersion", "kind", "metadata")
		for _, entry := range doc.get("hosts").list() {
			im.pendingHosts = append(im.pendingHosts, func() *host { return im.agentHost(entry) })
		}
	case kind == "baremetalhost":
		im.pendingHosts = append(im.pendingHosts, func() *host { return im.bareMetalHost(doc) })
	case kind == "secret":
		name := doc.get("metadata", "name").text()
		im.secrets[name] = append(im.secrets[name], doc)
	case kind == "clusterinstance":
		doc.ignore("apiVersion", "kind", "metadata", "status")
		im.readCluster(doc.get("spec"))
	case kind == "siteconfig":
		doc.ignore("apiVersion", "kind", "metadata")
		for _, cluster := range doc.get("spec", "clusters").list() {
			im.readCluster(cluster)
		}
	case kind == "nmstateconfig":
		im.nmstateConfigs = append(im.nmstateConfigs, newNMStateConfig(doc))
	case kind != "":
		doc.warn("the kind %q has no equivalent and is not imported", doc.get("kind").peek())
	case doc.has("baseDomain"), doc.has("platform"):
		hosts := doc.get("platform", "baremetal", "hosts").list()
		if doc.ignore("apiVersion", "metadata"); len(hosts) == 0 {
			doc.warn("this install-config.yaml is not imported, because it has no platform.baremetal.hosts")
		}
		im.installConfigHosts = append(im.installConfigHosts, hosts...)
	case doc.has("resources"), doc.has("generators"):
		doc.warn("this kustomization is not imported, and its patches are not applied")
	case doc.has("variant"):
		doc.fail("this file is already a Butane config; copy it to templates/ and list it in a rule's templates")
	case doc.has("ignition"):
		doc.fail("this Ignition config is not valid JSON; check it with ignition-validate")
	case doc.has("profile"), doc.has("selector"):
		im.groups = append(im.groups, doc)
	case doc.has("boot"), doc.has("ignition_id"):
		im.profiles[doc.get("id").peek()] = doc
	case doc.has("address") && doc.has("node_uuid"):
		node := doc.get("node_uuid").peek()
		im.ports[node] = append(im.ports[node], doc)
	case doc.has("properties"), doc.has("instance_info"), doc.has("driver"):
		im.pendingHosts = append(im.pendingHosts, func() *host { return im.ironicNode(doc) })
	case doc.has("uuid"):
		doc.fail("this Ironic node or port has no details; export the list again with --long")
	case isHints(doc):
		im.pendingHosts = append(im.pendingHosts, func() *host { return standaloneHints(doc) })
	default:
		doc.fail(unknownFormat)
	}
	im.sources = append(im.sources, doc)
}

const unknownFormat = "piezo cannot import this format; it imports an Ignition config, a MachineConfig, agent-config.yaml, " +
	"install-config.yaml, a BareMetalHost, ClusterInstance, SiteConfig or NMStateConfig, Matchbox groups and profiles, or Ironic nodes or hints"

func (im *importer) finish() {
	if im.configs > 1 || im.configs == 1 && len(im.sources) > 0 {
		im.Problems.Add(problem.Invalid, problem.Pos{}, "an Ignition config or MachineConfig must be imported on its own, because the result is printed and not added to the fleet")
	}
	if im.configs > 0 {
		return
	}
	im.readExistingRules(im.dir, map[string]bool{})
	for _, convert := range im.pendingHosts {
		im.add(convert)
	}
	// These come last, because they may only add to a host above.
	for _, entry := range im.installConfigHosts {
		im.add(func() *host { return im.installConfigHost(entry) })
	}
	for _, config := range im.nmstateConfigs {
		im.add(func() *host { return nmstateConfigHost(config) })
	}
	im.matchbox()
	if im.Problems.Fatal() {
		return
	}
	for _, doc := range im.sources {
		switch {
		case doc.read[doc.node]:
		case doc.has("kind") && strings.EqualFold(doc.get("kind").peek(), "Secret") && !doc.read[doc.get("metadata").node]:
			doc.warn("this Secret is not imported, because no host uses it as its network configuration")
		case !doc.anyRead(doc.node):
			doc.warn("this document is not imported, because no imported machine refers to it")
		default:
			doc.warnUnread()
		}
	}
	if len(im.rules) == 0 {
		for i := range im.Problems { // The warnings explain why nothing was imported.
			im.Problems[i].Warning = false
		}
		im.Problems.Add(problem.Invalid, problem.Pos{}, "these files contain no machine to import; add the files that hold the hosts, nodes or groups")
	}
	for _, name := range slices.Sorted(maps.Keys(im.rules)) {
		shared := im.rules[name]
		im.override(&shared.rule)
		text := draft.Comment("Imported from " + filepath.Base(shared.pos.File) + ".")
		for _, note := range shared.notes {
			text += draft.Comment("Note: " + note)
		}
		data := shared.existing
		if data == nil {
			data = append([]byte(text), draft.YAML(shared.rule)...)
		}
		im.Files = append(im.Files, draft.File{Path: "rules/" + name + ".yaml", Data: data, From: shared.pos})
	}
}
