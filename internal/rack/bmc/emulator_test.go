package bmc

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

type object = map[string]any

// An emulator is a BMC on loopback that serves recorded resources and applies the writes that a boot needs.
type emulator struct {
	*httptest.Server
	delay time.Duration
	// intercept may answer a request itself, to act out a quirk.
	intercept func(w http.ResponseWriter, r *http.Request, body string) bool

	mu                  sync.Mutex
	resources           map[string]object
	writes              []string
	sessions, badLogins int
}

const password = "s3cret pass"

func emulate(t testing.TB, resources map[string]object) *emulator {
	e := &emulator{resources: resources}
	e.Server = httptest.NewServer(e)
	t.Cleanup(func() {
		e.Close()
		if e.sessions != 0 {
			t.Errorf("%d sessions were left open", e.sessions)
		}
	})
	return e
}

func recording(t testing.TB, name string) map[string]object {
	f, err := os.Open("../../../../shared/bmcs/" + name + ".json.gz")
	if err != nil {
		t.Skip("needs the recordings: ", err)
	}
	defer f.Close()
	var resources map[string]object
	must(t, json.NewDecoder(first(gzip.NewReader(f))).Decode(&resources))
	return resources
}

// smallServer is a powered-off machine with the serial SN1, SN2 and so on.
func smallServer(n int) (resources map[string]object) {
	text := strings.NewReplacer("~", "/redfish/v1", "$", `"@odata.id"`, "NN", fmt.Sprintf("%02x", n), "SERIAL", fmt.Sprint("SN", n)).Replace(`{
"~": {"Systems": {$: "~/Systems"}, "Links": {"Sessions": {$: "~/SessionService/Sessions"}}},
"~/Systems": {"Members": [{$: "~/Systems/1"}]},
"~/Systems/1": {"Model": "Tern 1U", "SerialNumber": "SERIAL", "UUID": "a1b2c3d4-e5f6-11eb-8000-0200000000NN", "PowerState": "Off",
	"@odata.etag": "W/\"1\"", "Boot": {"BootSourceOverrideMode": "UEFI"},
	"Actions": {"#ComputerSystem.Reset": {"target": "~/Systems/1/Actions/ComputerSystem.Reset"}},
	"EthernetInterfaces": {$: "~/NICs"}, "Storage": {$: "~/Storage"}, "VirtualMedia": {$: "~/Media"}},
"~/NICs": {"Members": [{$: "~/NICs/1"}]},
"~/NICs/1": {"MACAddress": "02:00:00:00:00:NN"},
"~/Storage": {"Members": [{$: "~/Storage/1"}]},
"~/Storage/1": {"Drives": [{$: "~/Drives/1"}]},
"~/Drives/1": {"SerialNumber": "DISKNN", "CapacityBytes": 480000000000, "Protocol": "SATA"},
"~/Media": {"Members": [{$: "~/Media/CD"}]},
"~/Media/CD": {"MediaTypes": ["CD"], "Inserted": false, "Actions": {
	"#VirtualMedia.InsertMedia": {"target": "~/Media/CD/Actions/VirtualMedia.InsertMedia"},
	"#VirtualMedia.EjectMedia": {"target": "~/Media/CD/Actions/VirtualMedia.EjectMedia"}}}}`)
	if err := json.Unmarshal([]byte(text), &resources); err != nil {
		panic(err)
	}
	return resources
}

func (e *emulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(e.delay)
	body := string(first(io.ReadAll(r.Body)))
	if e.intercept != nil && e.intercept(w, r, body) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	var payload object
	_ = json.Unmarshal([]byte(body), &payload)
	path, action, _ := strings.Cut(strings.TrimRight(r.URL.Path, "/"), "/Actions/")
	resource := e.resources[path]
	_, basic, _ := r.BasicAuth()
	switch {
	case r.Method == http.MethodPost && strings.HasSuffix(path, "/Sessions") && payload["Password"] == password:
		e.sessions++
		w.Header().Set("X-Auth-Token", "token")
		w.Header().Set("Location", e.URL+path+"/1")
		w.WriteHeader(http.StatusCreated)
	case path != "/redfish/v1" && r.Header.Get("X-Auth-Token") != "token" && basic != password:
		e.badLogins++
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodDelete:
		e.sessions--
	case resource == nil:
		http.NotFound(w, r)
	case r.Method == http.MethodGet:
		_ = json.NewEncoder(w).Encode(resource)
	default:
		e.writes = append(e.writes, r.Method+" "+strings.TrimPrefix(strings.TrimRight(r.URL.Path, "/"), "/redfish/v1/")+" "+body)
		apply(resource, action, payload)
		w.WriteHeader(http.StatusNoContent)
	}
}

func apply(resource object, action string, payload object) {
	switch boot, isBoot := payload["Boot"].(object); {
	case action == "ComputerSystem.Reset":
		resource["PowerState"] = map[bool]string{true: "Off", false: "On"}[payload["ResetType"] == "ForceOff"]
	case strings.HasPrefix(action, "VirtualMedia."):
		resource["Image"], resource["Inserted"] = payload["Image"], payload["Image"] != nil
	case isBoot:
		maps.Copy(resource["Boot"].(object), boot)
	default:
		maps.Copy(resource, payload)
	}
}

func (e *emulator) set(path, key string, value any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.resources["/redfish/v1/"+path][key] = value
}

func (e *emulator) get(path, key string) any {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.resources["/redfish/v1/"+path][key]
}

func (e *emulator) written() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.Join(e.writes, "\n")
}

func first[T any](value T, _ error) T { return value }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
