package render

import (
	_ "embed"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// hostnameHeader tells the Machine Config Server which machine is asking.
const hostnameHeader = "X-Piezo-Hostname"

// A cluster is the OpenShift pool that a pointer config leads to.
type cluster struct {
	source, pool string
}

var poolPath = regexp.MustCompile(`^/config/[a-z0-9-]+$`)

// findCluster returns nil if no input merges a config from a Machine Config Server.
func findCluster(fragments []*fragment, hasPool bool) *cluster {
	for _, f := range fragments {
		for _, r := range f.config.Ignition.Config.Merge {
			if !strings.HasPrefix(r.Key(), "http") {
				continue
			}
			if u, err := url.Parse(r.Key()); err == nil && isMachineConfigServer(u, hasPool) {
				return &cluster{r.Key(), path.Base(u.Path)}
			}
		}
	}
	return nil
}

// isMachineConfigServer goes by the server's ports. The path alone proves nothing,
// since any web server may have a folder named config.
func isMachineConfigServer(u *url.URL, hasPool bool) bool {
	return u.Port() == "22623" || u.Port() == "22624" || poolPath.MatchString(u.Path) && (hasPool || strings.HasPrefix(u.Hostname(), "api-int."))
}

// mergeLast moves the pool's config to the end, so that it wins at first boot.
// The Machine Config Daemon enforces the pool's version afterwards anyway.
func (c *cluster) mergeLast(merge []types.Resource, hostname string) []types.Resource {
	i := slices.IndexFunc(merge, func(r types.Resource) bool { return r.Key() == c.source })
	pool := merge[i]
	if hostname != "" {
		headers := slices.DeleteFunc(slices.Clone(pool.HTTPHeaders), func(h types.HTTPHeader) bool { return strings.EqualFold(h.Name, hostnameHeader) })
		pool.HTTPHeaders = append(headers, types.HTTPHeader{Name: hostnameHeader, Value: &hostname})
	}
	return slices.Concat(merge[:i], merge[i+1:], []types.Resource{pool})
}

//go:embed mco_paths.txt
var operatorTable string

// operatorPaths has the files that the Machine Config Operator writes: true for
// those on every node, false for those on the control plane only.
var operatorPaths = sync.OnceValue(func() map[string]bool {
	paths := map[string]bool{}
	_, table, _ := strings.Cut(operatorTable, "[all]")
	folder, everywhere := "", true
	for word := range strings.FieldsSeq(table) {
		switch word[0] {
		case '[':
			everywhere = false
		case '/':
			folder = word
		default:
			paths[folder+word] = everywhere
		}
	}
	return paths
})

func (c *cluster) operatorOwns(file string) bool {
	if ok, _ := path.Match("/etc/docker/certs.d/*/ca.crt", file); ok {
		return true
	}
	everywhere, ok := operatorPaths()[file]
	// Without a pointer config, the node may be in the control plane.
	return everywhere || ok && (c == nil || c.pool == "master" || c.pool == "arbiter")
}

var varLinks = []struct{ name, target string }{
	{"/usr/local/", "/var/usrlocal/"}, {"/opt/", "/var/opt/"}, {"/home/", "/var/home/"}, {"/root/", "/var/roothome/"},
}

// canonical makes entries comparable: CoreOS's links into /var give some files two paths.
func canonical(e entry) entry {
	if e.path == "" {
		return e
	}
	for _, link := range varLinks {
		if rest, ok := strings.CutPrefix(e.path, link.target); ok {
			return entry{path: link.name + rest}
		}
	}
	return entry{path: e.path}
}

// checkPool refuses entries that the pool also writes. The machine's version would
// be lost at first boot, or the node would become Degraded.
func (j *job) checkPool(fragments, pool []*fragment, c *cluster) {
	const remedy = "change it for the whole pool with a MachineConfig in the cluster, or use another name"
	for _, f := range fragments {
		for e := range f.entries() {
			if e.kind == "config" {
				continue
			}
			location := canonical(e)
			if i := slices.IndexFunc(pool, func(p *fragment) bool { return p.poolEntries[location] != "" }); i >= 0 {
				poolPos := pool[i].find(pool[i].poolEntries[location])
				if f.kind == generatedKind && f.fixedPos.File == "" {
					j.fail(poolPos, "the pool has the %s %s, which piezo writes from %s; remove one of the two", e.kind, e.name, generatedFrom(e.name))
				} else {
					j.fail(f.find(e.name), "the %s %s also belongs to the pool, at %s; %s", e.kind, e.name, poolPos, remedy)
				}
			} else if e.path != "" && c.operatorOwns(location.path) {
				j.fail(f.find(e.name), "the %s %s belongs to the Machine Config Operator, which writes %s for the whole pool; %s", e.kind, e.name, location.path, remedy)
			}
		}
		for _, u := range f.config.Passwd.Users {
			if u.Name == "core" && len(u.SSHAuthorizedKeys) > 0 {
				j.problems.Add(problem.Advice, f.find("core"), "the Machine Config Operator will replace core's SSH keys with the pool's; to keep these keys, add them to the pool")
			}
		}
	}
}

// checkPrimaryInterface warns about settings that OpenShift drops when it moves the interface
// with the default route into its bridge br-ex. It copies them only from a profile with a static address.
func (j *job) checkPrimaryInterface(net network) {
	if slices.ContainsFunc(net, func(i rules.Interface) bool { return len(i.Gateways) > 0 }) {
		return // that interface is the primary one, and it is static
	}
	for _, iface := range net {
		if len(iface.Addresses) == 0 && len(iface.Routes)+len(iface.Search) > 0 {
			j.problems.Add(problem.Advice, iface.Pos, "if %s has the default route, OpenShift moves it into the bridge br-ex and drops its routes and search domains, "+
				"because it uses DHCP; send them from the DHCP server, or give the interface a static address", iface.Name)
		}
	}
}
