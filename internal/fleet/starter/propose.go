package starter

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/problem"
)

// minDiskSize is enough for CoreOS's boot partitions and an 8 GiB root filesystem.
const minDiskSize = 10e9

var localTransports = []string{"nvme", "sata", "sas", "scsi", "virtio", "mmc", "xen", "ide", "ata", "dasd"}

// A kind is a set of machines with the same product name and the same os role.
type kind struct {
	product, role string
	machines      []*machine
}

// proposeRules drafts a rule for each kind of machine. No rule erases anything.
func proposeRules(d *draft.Draft, machines []*machine) {
	var kinds []*kind
	products := map[string]int{}
	for _, m := range machines {
		role := m.osRole(d)
		i := slices.IndexFunc(kinds, func(k *kind) bool { return k.product == normalizeProduct(m.System.Product) && k.role == role })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, &kind{product: normalizeProduct(m.System.Product), role: role})
			products[kinds[i].product]++
		}
		kinds[i].machines = append(kinds[i].machines, m)
		d.Rows = append(d.Rows, m.row)
	}

	names := map[string]bool{}
	for _, k := range kinds {
		first := k.machines[0]
		name := draft.Unique(cmp.Or(draft.Name(first.System.Product, "-"), "machine"), "-", func(name string) bool { return names[name] })
		names[name] = true
		match := "system.product: " + quote(draft.Glob(first.System.Product))
		if k.product == "" || products[k.product] > 1 || !draft.FitsCell(k.product) || strings.ContainsAny(k.product, "{<>=!") {
			// The product alone does not tell these from the others.
			match = "vars.kind: " + quote(name) + " # a column of machines.csv"
			for _, m := range k.machines {
				m.row.Cells["kind"] = name
			}
		}
		recorded := first.name
		if len(k.machines) > 1 {
			recorded += fmt.Sprintf(" and %d more like it", len(k.machines)-1)
		}
		text := draft.Comment("Proposed from "+recorded+". \"piezo plan --facts FILE\" shows what it does.") +
			fmt.Sprintf(ruleText, strings.TrimSpace(string(draft.YAML(draft.Text(name)))), match, k.role)
		d.Files = append(d.Files, draft.File{Path: "rules/" + name + ".yaml", Data: []byte(text), From: first.row.Pos})
	}
}

const ruleText = `name: %s
match:
  %s
disks:
  os: # where CoreOS goes
    %s
    # The disk must be empty. "erase: coreos" also overwrites an old CoreOS;
    # "erase: any" overwrites whatever is there.
    erase: never
`

func normalizeProduct(text string) string { return strings.ToLower(strings.ReplaceAll(text, "_", " ")) }

func quote(text string) string { return strings.TrimSpace(string(draft.YAML(draft.Quote(text)))) }

// contentOrder sorts a disk with CoreOS first, because a second install cannot boot
// next to it, and an empty disk second.
func contentOrder(disk inspect.Disk) int {
	return -slices.Index([]inspect.Content{inspect.Empty, inspect.CoreOS}, disk.Content)
}

// osRole describes the machine's smallest suitable disk in terms that also fit similar machines.
func (m *machine) osRole(d *draft.Draft) string {
	disks := slices.DeleteFunc(slices.Clone(m.Disks), func(disk inspect.Disk) bool {
		return disk.Live || disk.ReadOnly || disk.Size < minDiskSize || disk.Path == "" || disk.Transport != "" && !slices.Contains(localTransports, disk.Transport)
	})
	if len(disks) == 0 {
		d.Problems.Add(problem.Advice, m.row.Pos, "this machine has no local disk of at least 10 GB; to use a USB or SAN disk, name its transport in the rule")
		return `match: {size: ">= 10GB"}`
	}
	chosen := slices.MinFunc(disks, func(a, b inspect.Disk) int {
		return cmp.Or(contentOrder(a)-contentOrder(b), cmp.Compare(a.Size, b.Size), inspect.CompareDisks(a, b))
	})

	// A size without an operator matches within 1%, so three digits are enough.
	digits := math.Pow(10, math.Floor(math.Log10(float64(chosen.Size)))-2)
	size := math.Round(float64(chosen.Size)/digits) * digits
	match := fmt.Sprintf("size: %gGB", size/1e9)
	if size >= 1e12 {
		match = fmt.Sprintf("size: %gTB", size/1e12)
	}
	if chosen.Transport != "" {
		match = "transport: " + chosen.Transport + ", " + match
	}
	similar := slices.DeleteFunc(slices.Clone(m.Disks), func(disk inspect.Disk) bool {
		return disk.Live || chosen.Transport != "" && disk.Transport != chosen.Transport || math.Abs(float64(disk.Size)-size) > size*0.011
	})
	switch {
	case len(similar) == 1:
		return "match: {" + match + "}"
	case !slices.ContainsFunc(similar, func(disk inspect.Disk) bool { return disk.Content != inspect.Empty || disk.ReadOnly || disk.Path == "" }):
		return "match: {" + match + "}\n    pick: first # there are several identical empty disks"
	case !draft.FitsCell(chosen.Path):
		return "match: {path: " + quote(draft.Literal(draft.Glob(chosen.Path))) + "}"
	}
	// An identical disk holds data. Name this one, so that adding "erase" later cannot select the other.
	m.row.Cells["os_disk"] = chosen.Path
	return `match: {path: "{{ .vars.os_disk }}"} # a column of machines.csv`
}
