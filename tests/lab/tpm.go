package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func (g *Guest) hasTPM() bool { return g.Facts.Firmware.TPM != nil && *g.Facts.Firmware.TPM }

// startTPM runs swtpm for one boot, and returns QEMU's arguments for it.
func (g *Guest) startTPM() []string {
	g.t.Helper()
	// A socket's path must be short, and a test's own folder can have a long name.
	dir, err := os.MkdirTemp("", "tpm")
	check(g.t, err)
	socket, done := filepath.Join(dir, "socket"), make(chan struct{})
	var log transcript
	cmd := exec.Command("swtpm", "socket", "--tpm2", "--terminate", "--tpmstate", "dir="+g.Dir, "--ctrl", "type=unixio,path="+socket)
	cmd.Stderr = &log
	check(g.t, start(cmd, func(error) { close(done) }))
	g.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended with QEMU
		<-done
		check(g.t, os.RemoveAll(dir))
	})
	for {
		if _, err := os.Stat(socket); err == nil {
			return []string{"-chardev", "socket,id=swtpm,path=" + socket, "-tpmdev", "emulator,id=tpm,chardev=swtpm", "-device", "tpm-tis,tpmdev=tpm"}
		}
		select {
		case <-done:
			g.t.Fatalf("swtpm did not start: %s", log.String())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
