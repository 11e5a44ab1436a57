package guest

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

// A debugShell is a root shell on a guest's second serial port, which shows what
// the console does not. It needs the kernel argument debugShellArg.
type debugShell struct {
	site     *site
	listener net.Listener
	conn     net.Conn
	mu       sync.Mutex
	text     strings.Builder
}

const debugShellArg = "systemd.debug_shell=ttyS1"

// debugShell also returns QEMU's arguments for it.
func (s *site) debugShell() (*debugShell, []string) {
	s.t.Helper()
	return &debugShell{site: s, listener: s.net.Listen("127.0.0.1:2323")}, []string{"-serial", "tcp:127.0.0.1:2323"}
}

// run types a command line, and waits until the shell has come to its end.
func (b *debugShell) run(line string) string {
	b.site.t.Helper()
	if b.conn == nil {
		conn, err := b.listener.Accept()
		b.site.check(err)
		b.conn = conn
		go func() { _, _ = io.Copy(b, conn); _ = conn.Close() }()
	}
	from := len(b.String())
	_, err := fmt.Fprintf(b.conn, "\nexport SYSTEMD_PAGER=; echo FROM$((0)); %s\necho TO$((0))\n", line)
	b.site.check(err)
	for start := time.Now(); time.Since(start) < 3*time.Minute; time.Sleep(200 * time.Millisecond) {
		_, text, _ := strings.Cut(b.String()[from:], "FROM0")
		if text, _, done := strings.Cut(text, "TO0"); done {
			return text
		}
	}
	b.site.t.Fatalf("the guest's shell did not finish %q:\n%s", line, b.String()[from:])
	return ""
}

func (b *debugShell) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// String returns all that the shell has shown.
func (b *debugShell) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
