package vm

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// PXEScript is the file of a PXE folder that a virtual machine's iPXE starts with.
const PXEScript = "boot.ipxe"

// ServePXE serves a folder on the host's loopback until stop is called, and
// returns the URL for [Boot.BootFile]. It calls missing for each requested
// file that does not exist. The URL cannot be guessed, since boot files hold credentials.
func ServePXE(dir string, missing func(path string)) (url string, stop func() error, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	prefix, files := "/"+rand.Text(), http.FileServer(http.Dir(dir))
	server := &http.Server{ReadHeaderTimeout: time.Minute}
	server.Handler = http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := filepath.Join(dir, r.URL.Path)
		if _, err := os.Stat(path); err != nil {
			missing(path)
		}
		files.ServeHTTP(w, r)
	}))
	go func() { _ = server.Serve(listener) }() // ends with stop
	return fmt.Sprintf("http://%s:%d%s/%s", Host, listener.Addr().(*net.TCPAddr).Port, prefix, PXEScript), server.Close, nil
}
