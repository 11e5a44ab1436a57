package guest

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
)

// A bootTest follows one machine from the default offline install, through its
// first and second boots, to the next start of the live system.
type bootTest struct {
	installGuest
	key     string            // the private SSH key of the user core
	address string            // of the machine's sshd
	cables  map[string]string // as vm.Boot.Netdevs
	step    func(title string)
}

func newBootTest(t *testing.T, disks ...inspect.Disk) *bootTest {
	t.Parallel()
	lab.Full(t)
	for i := range disks {
		disks[i].Serial, disks[i].Size = disks[i].Name, 12<<30
	}
	g := lab.NewGuest(t, inspect.Facts{System: inspect.System{Serial: "7XK2P93"}, Memory: 5 << 30, Disks: disks, NICs: oneNIC})
	g.Net = lab.NewNet(t)
	b := &bootTest{
		installGuest: installGuest{g, t}, key: filepath.Join(g.Share, "key"), step: steps(t),
		address: "127.0.0.1", cables: map[string]string{"eno1": "user,ipv6=off,restrict=on,hostfwd=tcp:127.0.0.1:22-:22"},
	}
	g.Net.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", b.key)
	return b
}

// install runs a script and then installs, from a fleet with these additions to its rule and its template.
func (b *bootTest) install(script, rule, template string) {
	b.t.Helper()
	b.Write("fleet/fleet.yaml", "version: 1\nname: dc1\ndefaults:\n  install: {console: ['ttyS0,115200n8'], after: stay}\n")
	b.Write("fleet/rules/all.yaml", "name: all\nhostname: node1\ntemplates: [t.bu]\n"+rule+"\n")
	b.Write("fleet/t.bu", fmt.Sprintf("variant: fcos\nversion: 1.5.0\npasswd: {users: [{name: core, ssh_authorized_keys: [%q]}]}\n%s\n",
		strings.TrimSpace(b.Read("key.pub")), template))
	b.job(script + "\ntry install piezo install --fleet fleet")
	require.Zero(b.t, b.Result("install").Code, b.Result("install"))
	b.step("Installed")
}

func (b *bootTest) job(script string) {
	b.t.Helper()
	boot := b.Job(script)
	boot.Netdevs = b.cables
	b.Start(boot).Wait()
}

// bootReport is what the tests ask of a machine that is up.
const bootReport = `echo "$(id -un)@$(uname -n) is $(systemctl is-system-running --wait)"
systemctl --failed --no-legend
cat /proc/cmdline /proc/mdstat
echo "root is on" $(lsblk -snro TYPE "$(findmnt -nvo SOURCE /sysroot)")
echo "boot is on" $(lsblk -snro TYPE "$(findmnt -nvo SOURCE /boot)")
echo "root has $(df -BG --output=size /sysroot | tail -1 | tr -d ' ')"
echo "/usr is $(findmnt -no OPTIONS /usr)"
echo "boots: $(echo >> boots; wc -l < boots)"
ip -color=never -brief address
nmcli -g DEVICE,FILENAME connection show --active
sync`

// boot starts the machine from its first disk, logs in, checks its report and cuts the power.
func (b *bootTest) boot(patterns ...string) {
	b.t.Helper()
	session := b.Start(vm.Boot{Order: []string{b.Facts.Disks[0].Name}, Netdevs: b.cables})
	session.Expect(`node1 login: `)
	var report []byte
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		var err error
		report, err = b.Net.Command("ssh", "-F", "none", "-i", b.key, "-o", "BatchMode=yes", "-o", "ConnectTimeout=90", "-o", "LogLevel=error",
			"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "core@"+b.address, bootReport).CombinedOutput()
		assert.NoError(t, err, "%s", report)
	}, 4*time.Minute, time.Second)
	session.Kill()
	b.step("Logged in")
	for _, pattern := range append(patterns, `core@node1 is running`, `root has 1[12]G`, `/usr is ro`) {
		assert.Regexp(b.t, pattern, string(report))
	}
}

// bootTwice matters because only the first boot runs Ignition. Later ones rely on the kernel arguments that it leaves.
func (b *bootTest) bootTwice(patterns ...string) {
	b.t.Helper()
	b.boot(append(patterns, `ignition\.firstboot`, `boots: 1`)...)
	b.boot(append(patterns, `boot=UUID=`, `boots: 2`)...)
}

// wantKept starts the live system again, which must recognise the install and write nothing.
func (b *bootTest) wantKept() {
	b.t.Helper()
	for _, disk := range b.Facts.Disks {
		defer b.frozen(disk.Name)()
	}
	b.job("try keep piezo install --fleet fleet -o json")
	b.wantResult("keep", 0, `"action": "keep"`)
	b.step("Kept")
}

func TestBootOfAMirror(t *testing.T) {
	b := newBootTest(t, inspect.Disk{Name: "LEFT", Transport: "virtio"}, inspect.Disk{Name: "RIGHT", Transport: "virtio"})
	// rd.retry shortens the initramfs's wait for a missing disk, which is two minutes by default.
	b.install("", "disks: {os: {count: 2}}\ninstall: {kargs: [rd.retry=15]}", "")
	b.bootTwice(`root is on raid1 part disk part disk`, `boot is on raid1 part disk part disk`)
	b.wantKept()

	// Neither disk sees what is written to the other, so each is as if its partner had just failed.
	for _, disk := range b.Facts.Disks {
		b.Facts.Disks = []inspect.Disk{disk}
		b.boot(`root is on raid1 part disk\n`, `boot is on raid1 part disk\n`, `\[2/1\]`, `boots: 3`)
		b.wantKept()
	}
}

func TestBootOfLUKSWithATPM(t *testing.T) {
	b := newBootTest(t, inspect.Disk{Name: "OS", Transport: "virtio"})
	b.Facts.Firmware.TPM = new(true)
	b.install("", "disks: {os: {luks: {tpm2: true}}}", "")
	b.bootTwice(`root is on crypt part disk`)
	b.wantKept()
}

func TestBootOfLUKSWithTangOnAVLAN(t *testing.T) {
	b := newBootTest(t, inspect.Disk{Name: "OS", Transport: "virtio"})
	b.address, b.cables = "192.0.2.21", b.Net.Trunk(120, "192.0.2.1/24", "eno1")
	thumbprint := startTang(t, b.Net, "192.0.2.1:7500")
	b.install("", `disks: {os: {luks: {tang: [{url: "http://192.0.2.1:7500", thumbprint: "`+thumbprint+`"}]}}}
nics: {uplink: {}}
network:
  trunk: {ports: uplink}
  vlan120: {parent: trunk, id: 120, addresses: [192.0.2.21/24], gateway: 192.0.2.1}`, "")
	b.bootTwice(`root is on crypt part disk`, `vlan120@\S+ +UP +192\.0\.2\.21/24`, `(?m)^vlan120:/etc/NetworkManager/`)
	b.wantKept()
}

// startTang runs the real Tang, one process for each connection, and returns the thumbprint of its key.
func startTang(t *testing.T, n *lab.Net, address string) string {
	keys, listener := t.TempDir(), n.Listen(address)
	n.Run("/usr/libexec/tangd-keygen", keys, "sign", "exchange")
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return // the test has ended
			}
			go serveTang(conn, keys)
		}
	}()
	return n.Run("jose", "jwk", "thp", "-a", "S256", "-i", filepath.Join(keys, "sign.jwk"))
}

func serveTang(conn net.Conn, keys string) {
	defer func() { _ = conn.Close() }()
	tang := exec.Command("/usr/libexec/tangd", keys)
	tang.Stdin, tang.Stdout, tang.WaitDelay = conn, conn, time.Second
	_ = tang.Run() // a failure shows in the guest
}

func TestBootOfAMultipathLUN(t *testing.T) {
	b := newBootTest(t, inspect.Disk{Name: "LUN", Transport: "scsi", Paths: []string{"a", "b"}, WWN: "0x5000c500a1b2c3d4"})
	b.install("", "disks: {os: {match: {serial: LUN}}}", "")
	b.bootTwice(`root is on part mpath disk disk`, `boot is on part mpath disk disk`)
	b.wantKept()
}

// A 4Kn disk boots only by UEFI. The template's kernel argument makes the first boot restart once.
func TestBootOfA4KnDisk(t *testing.T) {
	b := newBootTest(t, inspect.Disk{Name: "OS", Transport: "nvme", SectorSize: 4096})
	b.Facts.Firmware.Mode = "uefi"
	b.onHost("OS", "cp "+lab.ExtraFile(t, "osmet_4k", "os-4k.osmet")+" .")
	b.install("cp os-4k.osmet /run/coreos-installer/osmet/", "", "kernel_arguments: {should_exist: [from.template=1]}")
	b.wantResult("install", 0, "4096-byte sectors")
	b.bootTwice(`root is on part disk`, `from\.template=1`)
	b.wantKept()
}
