package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/piezo/tests/lab"
)

const sushyUUID = "a1b2c3d4-2222-3333-4444-555555555555"

// A sushyMachine is what sushy-tools reports after each change.
type sushyMachine struct {
	Power  string           `json:"power_state"`
	Device string           `json:"boot_device"`
	Images map[string][]any `json:"boot_image"`
}

func startSushy(t *testing.T, machine *atomic.Pointer[sushyMachine]) (address string) {
	notified := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m sushyMachine
		_ = json.NewDecoder(r.Body).Decode(&m)
		machine.Store(&m)
	}))
	t.Cleanup(notified.Close)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address, dir := free.Addr().String(), t.TempDir()
	_ = free.Close()
	config := fmt.Sprintf(`SUSHY_EMULATOR_FAKE_SYSTEMS = [{"name": "n1", "power_state": "Off", "uuid": %q, "external_notifier": True, "nics": [{"mac": "52:54:00:00:00:01"}]}]
EXTERNAL_NOTIFICATION_URL = %q`, sushyUUID, notified.URL)
	cmd := exec.Command(lab.Sushy(t), "--fake", "--config", dir+"/conf", "-i", "127.0.0.1", "-p", strings.Split(address, ":")[1])
	cmd.Env = append(os.Environ(), "TMPDIR="+dir, "no_proxy=127.0.0.1")
	if err = os.WriteFile(dir+"/conf", []byte(config), 0o644); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	waitUntil(t, "sushy-tools listens", func() bool {
		c, err := net.Dial("tcp", address)
		return err == nil && c.Close() == nil
	})
	return address
}

func waitUntil(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func TestFromASpreadsheetToABootWithSushy(t *testing.T) {
	if testing.Short() {
		t.Skip("sushy-tools takes up to 11 seconds to power a machine on")
	}
	t.Parallel()
	var machine atomic.Pointer[sushyMachine]
	row := "n1;redfish-virtualmedia+http://" + startSushy(t, &machine) + "/redfish/v1/Systems/" + sushyUUID
	dir := t.TempDir()
	if err := os.Mkdir(dir+"/rules", 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"fleet.yaml":     "version: 1\nname: dc1\n",
		"rules/all.yaml": "name: all\ndisks: {os: {pick: smallest, erase: any}}\n",
		"machines.csv":   "Hostname;BMC\r\n" + row + "\r\n",
		"live.iso":       "an ISO",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	piezo := func(code int, input, says string, args ...string) {
		var out, errors bytes.Buffer
		if got := run(append(args, "--fleet", dir), strings.NewReader(input), &out, &errors); got != code || !strings.Contains(out.String()+errors.String(), says) {
			t.Errorf("%v exits %d, want %d and %q:\n%s%s", args, got, code, says, &out, &errors)
		}
	}
	piezo(2, "", "add --insecure", "bmc", "facts")
	piezo(4, "", "no serial, uuid or mac to compare", "bmc", "boot", "--insecure", "--pxe", "n1")
	piezo(0, "yes\n", "wrote facts/n1.json", "bmc", "facts", "--insecure")
	if csv, _ := os.ReadFile(dir + "/machines.csv"); string(csv) != "Hostname;BMC;uuid\r\n"+row+";"+sushyUUID+"\r\n" {
		t.Errorf("machines.csv is %q", csv)
	}
	piezo(0, "", "n1", "check")
	boot := []string{"bmc", "boot", "--insecure", "--pending", "--iso", dir + "/live.iso", "--listen", "127.0.0.1:0"}
	piezo(1, "no\n", "erase: any", boot...)
	if t.Failed() {
		return
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		piezo(0, "yes\n", "1 of 1 machine started", boot...)
	}()
	waitUntil(t, "the machine is on", func() bool { return machine.Load() != nil && machine.Load().Power == "On" })
	m := machine.Load()
	if image, err := os.ReadFile(fmt.Sprint(m.Images["Cd"][0])); m.Device != "Cd" || string(image) != "an ISO" {
		t.Errorf("the machine boots from %s with %q, %v", m.Device, image, err)
	}
	piezo(0, "", "n1: ejected", "bmc", "eject", "--insecure", "n1")
	<-done
}

func TestBMCSessionIsClosedWhenTheTerminalGoesAway(t *testing.T) {
	for _, cause := range []syscall.Signal{syscall.SIGHUP, syscall.SIGPIPE} {
		if signal.Ignored(cause) {
			continue // as under nohup, and piezo would inherit that
		}
		loggedIn := make(chan struct{})
		var loggedOut atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPost:
				w.Header().Set("X-Auth-Token", "token")
				w.Header().Set("Location", "/sessions/1")
				close(loggedIn)
			case r.Method == http.MethodDelete:
				loggedOut.Store(true)
			case r.URL.Path == "/redfish/v1/":
				_, _ = fmt.Fprint(w, `{"Links": {"Sessions": {"@odata.id": "/sessions"}}}`)
			case cause == syscall.SIGHUP:
				<-r.Context().Done()
			default:
				_, _ = fmt.Fprint(w, `{"SerialNumber": "SN1"}`)
			}
		}))
		defer server.Close()
		closed, output, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_ = closed.Close()
		cmd := exec.CommandContext(t.Context(), "piezo", "bmc", "facts", "--insecure", "--netrc", "/dev/stdin", "--address", server.URL+"/redfish/v1/Systems/1")
		cmd.Stdin, cmd.Stdout = strings.NewReader("default login root password x"), output
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_ = output.Close()
		if <-loggedIn; cause == syscall.SIGHUP {
			_ = cmd.Process.Signal(cause)
		}
		if err := cmd.Wait(); !loggedOut.Load() {
			t.Errorf("%v left the session open: %v", cause, err)
		}
	}
}
