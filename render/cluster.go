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
)

// hostnameHeader tells the Machine Config Server which machine is asking.
const hostnameHeader = "X-Piezo-Hostname"

// A cluster is the OpenShift pool that a pointer config leads to.
type cluster struct {
	source, pool string
}

var poolPath = regexp.MustCompile(`^/config/[a-z0-9-]+$`)

// findCluster returns nil if no input merges a config from a Machine Config Server.
func findCluster(parts []*fragment) *cluster {
	for _, f := range parts {
		for _, r := range f.config.Ignition.Config.Merge {
			if !strings.HasPrefix(r.Key(), "http") {
				continue
			}
			if u, err := url.Parse(r.Key()); err == nil && (u.Port() == "22623" || poolPath.MatchString(u.Path)) {
				return &cluster{r.Key(), path.Base(u.Path)}
			}
		}
	}
	return nil
}

// mergeLast lets the pool win at first boot, as the node's daemon will insist afterwards.
func (c *cluster) mergeLast(merge []types.Resource, hostname string) []types.Resource {
	i := slices.IndexFunc(merge, func(r types.Resource) bool { return r.Key() == c.source })
	pool := merge[i]
	if hostname != "" {
		headers := slices.DeleteFunc(slices.Clone(pool.HTTPHeaders), func(h types.HTTPHeader) bool { return strings.EqualFold(h.Name, hostnameHeader) })
		pool.HTTPHeaders = append(headers, types.HTTPHeader{Name: hostnameHeader, Value: &hostname})
	}
	return slices.Concat(merge[:i], merge[i+1:], []types.Resource{pool})
}

//go:embed mco.txt
var operatorTable string

// operatorPaths has what the operator writes; a path is true if it does so on every node.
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
	// Without a pointer the pool's role is unknown.
	return everywhere || ok && (c == nil || c.pool == "master" || c.pool == "arbiter")
}

var varLinks = []struct{ name, target string }{
	{"/usr/local/", "/var/usrlocal/"}, {"/opt/", "/var/opt/"}, {"/home/", "/var/home/"}, {"/root/", "/var/roothome/"},
}

// samePlace gives one name to what CoreOS's links into /var give two.
func samePlace(c claim) claim {
	if c.path == "" {
		return c
	}
	for _, link := range varLinks {
		if rest, ok := strings.CutPrefix(c.path, link.target); ok {
			return claim{path: link.name + rest}
		}
	}
	return claim{path: c.path}
}

// checkPool refuses what the pool writes too: the machine's version would be
// lost at first boot, or the node would go Degraded.
func (j *job) checkPool(parts, pool []*fragment, cl *cluster) {
	const remedy = "change it for the whole pool with a MachineConfig in the cluster, or use another name"
	for _, f := range parts {
		for c := range f.claims() {
			if c.kind == "config" {
				continue
			}
			place := samePlace(c)
			if i := slices.IndexFunc(pool, func(p *fragment) bool { return p.owns[place] != "" }); i >= 0 {
				theirs := pool[i].find(pool[i].owns[place])
				if f.role == ownRole && f.at.File == "" {
					j.fail(theirs, "the pool has the %s %s, which piezo writes from %s; remove one of the two", c.kind, c.name, ownSource(c.name))
				} else {
					j.fail(f.find(c.name), "the %s %s also belongs to the pool, at %s; %s", c.kind, c.name, theirs, remedy)
				}
			} else if c.path != "" && cl.operatorOwns(place.path) {
				j.fail(f.find(c.name), "the %s %s belongs to the Machine Config Operator, which writes %s for the whole pool; %s", c.kind, c.name, place.path, remedy)
			}
		}
		for _, u := range f.config.Passwd.Users {
			if u.Name == "core" && len(u.SSHAuthorizedKeys) > 0 {
				j.problems.Add(problem.Advice, f.find("core"), "the Machine Config Operator will replace core's SSH keys with the pool's; add lasting keys to the pool")
			}
		}
	}
}
