package render

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

const (
	pointer = `{"ignition": {"version": "3.2.0",
	"config": {"merge": [{"source": "https://api-int.example.com:22623/config/worker"}]},
	"security": {"tls": {"certificateAuthorities": [{"source": "data:text/plain;charset=utf-8;base64,Q0E="}]}}}}`
	machineConfig = "apiVersion: machineconfiguration.openshift.io/v1\nkind: MachineConfig\nmetadata: {name: a}\nspec:\n"
	openshift     = "variant: openshift\nversion: 4.14.0\nmetadata: {name: a, labels: {machineconfiguration.openshift.io/role: worker}}\n"
)

// worker is a node built on a pointer config, with whichever of t.bu, mc.yaml and pool.yaml are given.
func worker(t *testing.T, files tree) *rules.Decision {
	t.Helper()
	if files["worker.ign"] == "" {
		files["worker.ign"] = pointer
	}
	d := decision(t, files)
	d.Hostname, d.Base = "w1.example.com", input(d, "worker.ign")
	if files["t.bu"] != "" {
		d.Templates = []rules.Input{*input(d, "t.bu")}
	}
	if files["mc.yaml"] != "" {
		d.MachineConfigs = []rules.Input{*input(d, "mc.yaml")}
	}
	if files["pool.yaml"] != "" {
		d.Pool = input(d, "pool.yaml")
	}
	return d
}

func TestPoolIsMergedLastWithTheHostname(t *testing.T) {
	r, d := &Renderer{}, worker(t, tree{"t.bu": fcos + "ignition: {config: {merge: [{source: 'https://example.com/a.ign'}]}}\npasswd: {users: [{name: core, ssh_authorized_keys: [k]}]}"})
	d.Labels = map[string]string{"example.com/a": "1", "b": "2", "node-role.kubernetes.io/infra": "", "topology.kubernetes.io/zone": "z"}
	for _, d.Hostname = range []string{"w1", "w2"} {
		c := mustRenderWith(t, r, d)
		mustSay(t, string(c.Ignition), `base64,Q0E=`, `"merge":[{"source":"https://example.com/a.ign"},`+
			`{"httpHeaders":[{"name":"X-Piezo-Hostname","value":"`+d.Hostname+`"}],"source":"https://api-int.example.com:22623/config/worker"}]`)
		mustEqual(t, *c.unit("kubelet.service").Dropins[0].Contents,
			"[Service]\nEnvironment=\"CUSTOM_KUBELET_LABELS=b=2,example.com/a=1,topology.kubernetes.io/zone=z\"\n")
		mustSay(t, c.warnings.Error(), "node-role.kubernetes.io/infra", "t.bu:4:25: warning:", "SSH keys")
	}
}

func TestBadBases(t *testing.T) {
	for text, says := range map[string]string{
		`{"ignition": {"version": "2.2.0"}}`:                                         "worker.ign:1:26: piezo does not read Ignition spec 2.2.0",
		`{"ignition": {"version": "3.6.0-experimental"}}`:                            "3.6.0-experimental",
		"{\"ignition\": {\"version\": \"3.2.0\"},\n\"kernelArguments\": {\"a\": 1}}": "worker.ign:2:",
		"{\"ignition\":\n{\"version\": }":                                            "worker.ign:2:",
		"{}":                                                                         "not an Ignition config",
		fcos:                                                                         "under templates",
	} {
		mustRefuse(t, worker(t, tree{"worker.ign": text}), says)
	}
}

func TestMachineConfigs(t *testing.T) {
	d := worker(t, tree{
		"t.bu": openshift + "openshift: {kernel_arguments: [{{ \"d=4\" }}]}\nstorage: {files: [{path: /t, contents: {inline: {{ 1 }}}}]}",
		"mc.yaml": machineConfig + "  kernelArguments: [b=2 c=3, a=1]\n  fips: false\n  kernelType: default\n---\n" + machineConfig + `  config:
    ignition: {version: 3.5.0}
    storage: {files: [{path: /m, mode: 0600, contents: {source: "data:,m"}}]}
    systemd: {units: [{name: m.service, contents: "[Service]\nExecStart=podman ps --format {{.ID}}"}]}
`})
	d.Settings.Kargs = []string{"a=1"}
	c := mustRender(t, d)
	mustEqual(t, fmt.Sprint(c.Kargs, c.file("/t"), c.file("/m"), *c.entry("/m").Mode), "[a=1 d=4 b=2 c=3]1m384")
	mustSay(t, string(c.Ignition), `"version":"3.5.0"`, "{{.ID}}")

	for spec, says := range map[string]string{
		"  fips: true\n":                                       "fips cannot be set for one machine",
		"  kernelType: realtime\n":                             "pool of their own",
		"  extensions: [usbguard]\n":                           "pool of their own",
		"  osImageURL: example.com/os\n":                       "pool of their own",
		"  kernelArgs: [a]\n":                                  "unknown key",
		"  kernelArguments: a\n":                               "kernelArguments cannot be a string",
		"  kernelArguments: ['a=\"b']\n":                       "contains a quote",
		"  config: {ignition: {version: 3.2.0}, storge: {}}\n": "unused key storge",
	} {
		mustRefuse(t, worker(t, tree{"mc.yaml": machineConfig + spec}), "mc.yaml:5:", says)
	}
	for _, setting := range []string{"fips: true", "kernel_type: realtime", "extensions: [usbguard]"} {
		mustRefuse(t, worker(t, tree{"t.bu": openshift + "openshift:\n  " + setting}), "t.bu:5:", "cannot be set for one machine")
	}
	mustRefuse(t, worker(t, tree{"mc.yaml": "kind: KubeletConfig\n"}), "mc.yaml:1:", "not a MachineConfig")
	mustRefuse(t, worker(t, tree{"t.bu": fcos + "storage: {files: [{path: /m}]}",
		"mc.yaml": machineConfig + "  config: {ignition: {version: 3.2.0}, storage: {files: [{path: /m, mode: 384}]}}"}), "mc.yaml:5:", "t.bu:3:")
}

func TestPoolEntriesAreRefused(t *testing.T) {
	const pool = machineConfig + `  fips: true
  config:
    ignition: {version: 3.4.0}
    storage:
      files: [{path: /usr/local/bin/site}]
      disks: [{device: /dev/pool}]
    systemd:
      units: [{name: site.service, dropins: [{name: site.conf}]}]
`
	for text, line := range map[string]string{
		"storage: {files: [{path: /usr/local/bin/site}]}":                          "pool.yaml:9:",
		"storage: {links: [{path: /var/usrlocal/bin/site, target: /a}]}":           "pool.yaml:9:",
		"storage: {disks: [{device: /dev/pool}]}":                                  "pool.yaml:10:",
		"systemd: {units: [{name: site.service, mask: true}]}":                     "pool.yaml:12:",
		"storage: {files: [{path: /etc/systemd/system/site.service.d/site.conf}]}": "pool.yaml:12:",
		"systemd: {units: [{name: site.service, dropins: [{name: site.conf}]}]}":   "pool.yaml:12:",
	} {
		mustRefuse(t, worker(t, tree{"pool.yaml": pool, "t.bu": fcos + text}), "t.bu:3:", line)
	}
	c := mustRender(t, worker(t, tree{"pool.yaml": pool, "t.bu": fcos + "systemd: {units: [{name: site.service, dropins: [{name: mine.conf}]}]}"}))
	mustEqual(t, fmt.Sprintln(len(c.warnings), c.Storage[1].Pos("/dev/pool").Line, strings.Contains(string(c.Ignition), "/dev/pool")), "0 10 false\n")

	whole := strings.Replace(pool, "site}", "site, contents: {source: 'data:,hunter2'}}", 1)
	mustSay(t, mustRender(t, worker(t, tree{"pool.yaml": whole})).warnings.Error(), "pool.yaml:9:", "pull secret")
	mustRefuse(t, worker(t, tree{"pool.yaml": strings.Replace(pool, "/usr/local/bin/site", "/etc/hostname", 1)}), "pool.yaml:9:", "the setting hostname")
}

func TestOperatorPathsAreRefusedOnNodesOnly(t *testing.T) {
	for _, text := range []string{"storage: {files: [{path: /etc/containers/registries.conf}]}", "systemd: {units: [{name: kubelet.service, enabled: false}]}",
		"systemd: {units: [{name: crio.service, dropins: [{name: 01-kubens.conf}]}]}", "storage: {files: [{path: /etc/docker/certs.d/example.com/ca.crt}]}"} {
		mustRefuse(t, worker(t, tree{"t.bu": fcos + text}), "t.bu:3:", "Machine Config Operator")
		mustRender(t, single(t, text, nil))
	}
	const haproxy = fcos + "storage: {files: [{path: /etc/kubernetes/manifests/haproxy.yaml}]}"
	mustRender(t, worker(t, tree{"t.bu": haproxy}))
	mustRefuse(t, worker(t, tree{"t.bu": haproxy, "worker.ign": strings.Replace(pointer, "worker", "master", 1)}), "Machine Config Operator")
}

func TestOperatorTableMatchesItsTemplates(t *testing.T) {
	data, err := os.ReadFile("../../shared/cases/mco-managed-paths.json")
	if err != nil {
		t.Skip("the list of the operator's paths is not here")
	}
	type byRole map[string]map[string]map[string][]string
	var facts struct {
		Current, ReleaseBranchesOnly byRole
		AddedByServer                []string
	}
	if err := json.Unmarshal(data, &facts); err != nil {
		t.Fatal(err)
	}
	known := map[string]bool{}
	for _, roles := range []byRole{facts.Current, facts.ReleaseBranchesOnly, {"common": {"": {"files": facts.AddedByServer}}}} {
		for role, platforms := range roles {
			for _, kinds := range platforms {
				for _, names := range kinds {
					for _, name := range names {
						if !path.IsAbs(name) {
							name = unitFolder + name
						}
						if known[name] = true; !(&cluster{pool: role}).operatorOwns(name) {
							t.Errorf("%s is missing for %s", name, role)
						}
					}
				}
			}
		}
	}
	mustEqual(t, len(operatorPaths()), len(known))
}

func TestManifests(t *testing.T) {
	d := worker(t, tree{})
	c := mustRender(t, d)
	var secret struct {
		Metadata struct{ Name, Namespace string }
		Data     map[string]string
	}
	if err := yaml.Unmarshal(c.Manifests[0].Data, &secret); err != nil {
		t.Fatal(err)
	}
	mustEqual(t, secret.Metadata.Name+" "+secret.Metadata.Namespace, "piezo-w1.example.com-user-data openshift-machine-api")
	mustEqual(t, secret.Data["userData"], base64.StdEncoding.EncodeToString(c.Ignition))
	mustEqual(t, len(c.Manifests)+len(c.ManifestWarnings), 1)

	d.Hostname, d.Facts.System.Serial = "", "../A: b"
	d.Settings = rules.Settings{Image: &rules.Image{URL: "https://example.com/os"}, Kargs: []string{"quiet"}}
	d.Network = []rules.Interface{{Name: "eth", Type: "ethernet", Ports: []inspect.NIC{{MAC: "02:00:00:00:00:01"}}, IPv4: rules.DHCP, IPv6: rules.Off}}
	c = mustRender(t, d)
	mustEqual(t, c.Manifests[1].Name, "piezo-a-b-user-data.yaml")
	mustSay(t, string(c.Manifests[0].Data), "kind: MachineConfiguration", "mode: None")
	mustSay(t, c.ManifestWarnings.Error(), "network", "kernel arguments")
}
