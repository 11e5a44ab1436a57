package guest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
)

const (
	sushySystems  = "http://127.0.0.1:8000/redfish/v1/Systems/"
	watchMachines = "https://127.0.0.1:8443/api/machines"
)

// A rackServer is a machine behind sushy-tools, in the form in which sushy-tools reports each change.
type rackServer struct {
	Name   string           `json:"name"`
	UUID   string           `json:"uuid"`
	Power  string           `json:"power_state"`
	Device string           `json:"boot_device"`
	Images map[string][]any `json:"boot_image"`
}

// startSushy gives each server a BMC. The function that it returns waits until that BMC has powered its server on.
func (s *site) startSushy(servers []rackServer) (awaitPower func(*site, rackServer) rackServer) {
	s.t.Helper()
	var poweredOn sync.Map
	s.serve("8001", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var server rackServer
		if json.NewDecoder(r.Body).Decode(&server) == nil && server.Power == "On" {
			poweredOn.LoadOrStore(server.UUID, server)
		}
	}))
	var systems []string
	for _, server := range servers {
		systems = append(systems, fmt.Sprintf(`{"name": %q, "uuid": %q, "power_state": "Off", "external_notifier": True, "nics": []}`, server.Name, server.UUID))
	}
	s.write("sushy/config", "EXTERNAL_NOTIFICATION_URL = 'http://127.0.0.1:8001'\nSUSHY_EMULATOR_FAKE_SYSTEMS = ["+strings.Join(systems, ", ")+"]\n")
	s.net.Start("env", "TMPDIR="+s.path("sushy"), "no_proxy=*", lab.Sushy(s.t), "--fake", "--config", s.path("sushy/config"), "-i", "127.0.0.1", "-p", "8000")
	s.awaitPort("8000")

	return func(s *site, server rackServer) rackServer {
		s.t.Helper()
		var state any
		s.await(server.Name+" is powered on", func() (on bool) {
			s.getJSON(sushySystems+server.UUID, new(any)) // sushy-tools changes the power only when it is read
			state, on = poweredOn.Load(server.UUID)
			return on
		})
		return state.(rackServer)
	}
}

// watchShows reports whether the page of piezo watch has this machine in this state.
func (s *site) watchShows(hostname, state string) bool {
	s.t.Helper()
	type row struct{ Hostname, State string }
	var page struct{ Machines []row }
	s.getJSON(watchMachines, &page)
	return slices.Contains(page.Machines, row{hostname, state})
}

// The test stands in for the hardware: it starts a guest when sushy-tools powers its machine on.
func TestBMCsBootARackThatWatchShowsAsBooted(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s := newSite(t)
	servers := []rackServer{
		{Name: "downloaded", UUID: "a1b2c3d4-e5f6-41eb-8000-020000000001"},
		{Name: "streamed", UUID: "b1b2c3d4-e5f6-41eb-8000-020000000002"},
	}
	rows := "hostname,uuid,bmc\n"
	for _, server := range servers {
		rows += fmt.Sprintf("%s,%s,redfish-virtualmedia+%s%[2]s\n", server.Name, server.UUID, sushySystems)
	}
	s.write("fleet/fleet.yaml", "version: 1\nname: rack\n")
	s.write("fleet/machines.csv", rows)
	s.write("fleet/rules/all.yaml", "name: all\ndisks: {os: {}}\ninstall: {confirm: true, console: [\"ttyS0,115200n8\"]}\n")
	s.write("token", "watch-"+siteSecret+"\n")
	s.useBinary()
	s.sh(`piezo live iso "$1" --out piezo.iso --fleet fleet --embed --agent-image self \
		--watch https://10.0.2.2:8443 --watch-token token --ca ca.crt`, lab.File(t, "live.iso"))
	s.net.Start(s.path("bin/piezo"), "watch", "--listen=:8443", "--token-file="+s.path("token"), "--dir="+s.path("watched"),
		"--tls-cert="+s.path("server.crt"), "--tls-key="+s.path("server.key"))
	s.awaitPort("8443")
	awaitPower := s.startSushy(servers)
	s.net.Start("sh", "-c", `cd "$0"
		{ bin/piezo bmc boot --fleet fleet --insecure --yes --pending --iso piezo.iso --reports watched; echo "exit code $?"; } 2>&1 | tee boot.log`, s.dir)

	t.Run("machines", func(t *testing.T) {
		for _, server := range servers {
			t.Run(server.Name, func(t *testing.T) {
				t.Parallel()
				s := s.in(t)
				server := awaitPower(s, server)
				if server.Device != "Cd" {
					t.Fatalf("the machine is told to boot from %q", server.Device)
				}
				g := lab.NewGuest(t, inspect.Facts{
					System: inspect.System{UUID: server.UUID},
					Memory: 4 << 30,
					Disks:  []inspect.Disk{{Name: "os", Transport: "nvme", Size: 480e9, Serial: "NV" + server.UUID[:2]}},
					NICs:   []inspect.NIC{{Name: "port", MAC: "b4:96:91:00:00:" + server.UUID[:2]}},
				})
				g.Net = s.net
				// The override lasts for one boot, so QEMU ends at the reboot.
				boot := vm.Boot{ISO: fmt.Sprint(server.Images["Cd"][0]), Order: []string{vm.ISO}, NoReboot: true}
				if server.Name == "streamed" {
					// Like a real BMC, QEMU asks piezo for each range that the machine reads.
					var cd struct{ Image string }
					s.getJSON(sushySystems+server.UUID+"/VirtualMedia/Cd", &cd)
					boot = vm.Boot{NoReboot: true, Extra: []string{
						"-drive", "if=none,id=cd,format=raw,media=cdrom,readonly=on,file.driver=http,file.timeout=60,file.url=" + cd.Image,
						"-device", "ide-cd,drive=cd,bus=ide.5,bootindex=1",
					}}
				}
				session := g.Start(boot)
				session.Expect(`INF installed.*` + server.Name)
				console := session.Wait()
				if strings.Contains(console, "I/O error") {
					t.Error("the machine lost its CD before it had shut down")
				}
				if !s.watchShows(server.Name, "installed") {
					t.Error("watch does not show the machine as installed")
				}

				session = g.Start(vm.Boot{Order: []string{"os"}})
				s.await("watch shows "+server.Name+" as booted", func() bool { return s.watchShows(server.Name, "booted") })
				session.Kill()
				wantNoSecret(t, "the console", console+session.Console())
			})
		}
	})
	if t.Failed() {
		return
	}
	s.await("piezo bmc boot has ended", func() bool { return strings.Contains(s.sh("cat boot.log"), "exit code") })
	wantTexts(t, "the output", s.sh("cat boot.log"), "downloaded: installed", "streamed: installed", "2 of 2 machines started", "exit code 0")
}

func (s *site) getJSON(url string, value any) {
	s.t.Helper()
	s.check(json.Unmarshal([]byte(s.net.Run("curl", "-fsS", "--noproxy", "*", "--cacert", s.path("ca.crt"), url)), value))
}

func (s *site) await(what string, happened func() bool) {
	s.t.Helper()
	for start := time.Now(); !happened(); time.Sleep(2 * time.Second) {
		if time.Since(start) > 15*time.Minute {
			s.t.Fatalf("the time ran out before %s", what)
		}
	}
}
