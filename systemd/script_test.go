package systemd

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The script runs with the real podman, in namespaces where the login screen
// and the consoles are plain files.
func TestPullSaysWhyAndTriesAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("needs root, podman and buildah")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "live.sh"), []byte(Script), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("timeout", "5m", "unshare", "--mount", "--net", "bash", "-euc", `
		mkdir etc work
		mount -t overlay -o lowerdir=/etc,upperdir=etc,workdir=work overlay /etc
		mount -t tmpfs none /run
		mount -t tmpfs none /dev/shm
		mount -t tmpfs none /sys/class/tty
		mkdir /sys/class/tty/console
		echo shm/first shm/second > /sys/class/tty/console/active
		touch /dev/shm/{first,second}
		export CONTAINERS_STORAGE_CONF=$PWD/storage.conf PIEZO_IMAGE='oci-archive:late\.tar'
		printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/images"\nrunroot = "/run/images"\n' "$PWD" > storage.conf

		bash live.sh pull &
		until [ -s /dev/shm/second ]; do kill -0 $!; sleep 0.2; done
		cat /etc/issue.d/50-piezo.issue /dev/shm/{first,second} > shown
		buildah commit -q "$(buildah from scratch)" oci-archive:image.tar
		mv image.tar 'late\.tar'
		wait $!
		podman image exists localhost/piezo-agent
		test ! -e /etc/issue.d/50-piezo.issue`)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	shown, _ := os.ReadFile(filepath.Join(dir, "shown"))
	for want, count := range map[string]int{`get oci-archive:late\\.tar;`: 1, `get oci-archive:late\.tar;`: 2, "no such file": 3} {
		if strings.Count(string(shown), want) != count {
			t.Errorf("want %q %d times in:\n%s", want, count, shown)
		}
	}
}

// A failure that the real programs cannot be made to show here comes from a shell function of the same name.
func TestCauseReachesTheConsole(t *testing.T) {
	if testing.Short() {
		t.Skip("needs root")
	}
	const x509 = `timeout() { echo "x509: certificate has expired or is not yet valid: current time $RANDOM is %s 2030" >&2; false; }
		sleep() { [ $((++tries)) != 3 ] || exit 0; }; tries=0; set -- pull`
	const crash = `journalctl() { echo "panic: the cause"; seq 100; }; SERVICE_RESULT=exit-code; set -- stopped; EXIT_STATUS=`
	for _, c := range []struct{ setup, want string }{
		{fmt.Sprintf(x509, "before"), "The clock is probably wrong"},
		{fmt.Sprintf(x509, "after"), "Either the clock is wrong"},
		{crash + "2", "panic: the cause"},
		{crash + "5", "earlier notice"},
		{crash + "0; SERVICE_RESULT=success", "earlier notice"},
		{`journalctl() { seq 100; echo last line; }; SERVICE_RESULT=oom-kill; set -- stopped`, "last line"},
	} {
		out, err := exec.Command("unshare", "--mount", "--net", "bash", "-ec", `
			mount -t tmpfs none /run
			mount -t tmpfs none /sys/class/tty
			mkdir /sys/class/tty/console; touch /sys/class/tty/console/active
			echo earlier notice > /run/issue
			PIEZO_IMAGE=piezo bash -c "$0" | grep -c '^piezo:' || true
			cat /run/issue`, c.setup+"\n"+strings.Replace(Script, "/etc/issue.d/50-piezo.issue", "/run/issue", 1)).CombinedOutput()
		said := map[bool]string{true: "0\n", false: "1\n"}[c.want == "earlier notice"]
		if err != nil || !strings.HasPrefix(string(out), said) || !strings.Contains(string(out), c.want) {
			t.Errorf("%s: got %v and %q, want %q once", c.setup, err, out, c.want)
		}
	}
}
