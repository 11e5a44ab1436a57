package guest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vincent-petithory/dataurl"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
)

const workerRule = `name: worker
hostname: "worker-{{ .system.serial | lower }}"
labels: {example.com/rack: r12}
nics:
  uplink: {match: {speed: ">= 25G"}, count: 2}
network:
  bond0: {type: bond, ports: uplink, mode: active-backup}
  bond0.120: {type: vlan, parent: bond0, id: 120, addresses: [192.0.2.21/24], gateway: 192.0.2.1}
base: openshift/worker.ign
machine_configs: [openshift/own.yaml]
install:
  console: ["ttyS0,115200n8"]
  after: stay
`

const workerMachineConfig = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-own
  labels: {machineconfiguration.openshift.io/role: worker}
spec:
  kernelArguments: [isolcpus=1]
  config:
    ignition: {version: 3.2.0}
    storage:
      files:
        - {path: /etc/own.conf, contents: {source: "data:,this%20machine"}}
    systemd:
      units:
        - name: report.service
          enabled: true
          contents: |
            [Unit]
            Wants=network-online.target
            After=network-online.target
            SuccessAction=poweroff
            FailureAction=poweroff
            [Service]
            Type=oneshot
            StandardOutput=journal+console
            ExecStart=cp /proc/cmdline /proc/net/bonding/bond0 /proc/sys/kernel/hostname /root/
            ExecStart=curl -fsSk --retry 9 --retry-all-errors -o /root/healthz https://192.0.2.1:22623/healthz
            [Install]
            WantedBy=multi-user.target
`

func TestWorkerFetchesItsPoolOverBondAndVLAN(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	g := lab.NewGuest(t, inspect.Facts{
		System: inspect.System{Vendor: "Dell Inc.", Product: "PowerEdge R650", Serial: "9QW4T11"},
		Disks:  []inspect.Disk{{Name: "os", Transport: "nvme", Size: 24e9, Serial: "NV01"}},
		NICs: []inspect.NIC{
			{Name: "a", MAC: "b4:96:91:00:00:01", Speed: 25000},
			{Name: "b", MAC: "b4:96:91:00:00:02", Speed: 25000},
		},
	})
	g.Net = lab.NewNet(t)
	cables := g.Net.Trunk(120, "192.0.2.1/24", "a", "b")
	var server machineConfigServer
	g.Write("fleet/openshift/worker.ign", server.start(t, g.Net))
	g.Write("fleet/openshift/own.yaml", workerMachineConfig)
	g.Write("fleet/rules/worker.yaml", workerRule)
	g.Write("fleet/fleet.yaml", "version: 1\nname: cluster\n")

	install := g.Job("try install piezo install --fleet fleet")
	install.Netdevs = cables
	g.Start(install).Wait()
	require.Zero(t, g.Result("install").Code, g.Result("install"))
	assert.Empty(t, server.asked(), "the pool's config holds secrets, and only the first boot may fetch it")

	g.Start(vm.Boot{Order: []string{"os"}, Netdevs: cables, NoReboot: true}).Wait()

	assert.Equal(t, []string{"worker-9qw4t11 at 192.0.2.21"}, server.asked())
	for path, want := range map[string]string{
		"/etc/pool.conf":          "the pool",
		"/etc/own.conf":           "this machine",
		"/etc/piezo/receipt.json": "cluster",
		"/var/roothome/hostname":  "worker-9qw4t11",
		"/var/roothome/cmdline":   "isolcpus=1",
		"/var/roothome/bond0":     "b4:96:91:00:00:02",
		"/var/roothome/healthz":   "ok", // the network outlasts the initramfs
	} {
		content, err := g.ReadFile("os", "root", lab.Deployed(t, path))
		assert.NoError(t, err)
		assert.Contains(t, content, want, path)
	}
	_, err := g.ReadFile("os", "boot", "/ignition/config.ign")
	assert.ErrorIs(t, err, fs.ErrNotExist, "the first boot did not end")
}

// A machineConfigServer answers as OpenShift's does, and notes who asked for the pool.
type machineConfigServer struct {
	mu      sync.Mutex
	clients []string
}

func (s *machineConfigServer) asked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients
}

// start serves until the test ends, and returns the pointer config.
func (s *machineConfigServer) start(t *testing.T, n *lab.Net) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	self := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(192, 0, 2, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	require.NoError(t, err)
	listener := tls.NewListener(n.Listen("192.0.2.1:22623"), &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}}})

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	mux.HandleFunc("GET /config/worker", s.pool)
	go func() { _ = http.Serve(listener, mux) }() // ends with the listener

	return fmt.Sprintf(`{"ignition": {"version": "3.2.0",
  "config": {"merge": [{"source": "https://192.0.2.1:22623/config/worker"}]},
  "security": {"tls": {"certificateAuthorities": [{"source": %q}]}}}}`,
		dataurl.EncodeBytes(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
}

func (s *machineConfigServer) pool(w http.ResponseWriter, r *http.Request) {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = append(s.clients, r.Header.Get("X-Piezo-Hostname")+" at "+address)
	// A client that does not ask for spec 3 gets spec 2, which Ignition rejects.
	version := "2.2.0"
	if strings.Contains(r.Header.Get("Accept"), "application/vnd.coreos.ignition+json;version=3.") {
		version = "3.4.0"
	}
	_, _ = fmt.Fprintf(w, `{"ignition": {"version": %q},
  "storage": {"files": [{"path": "/etc/pool.conf", "contents": {"source": "data:,the%%20pool"}}]}}`, version)
}
