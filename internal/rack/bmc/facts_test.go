package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/rack/bmc/redfish"
)

func TestFactsFillRowsWithoutAnID(t *testing.T) {
	twin := emulate(t, smallServer(4))
	s := newSite(t, "SN1,,,,,SN9", emulate(t, smallServer(1)), emulate(t, smallServer(2)), emulate(t, smallServer(1)), twin, twin, emulate(t, smallServer(6)))
	var filled map[int]map[string]string
	fill := func(cells map[int]map[string]string) error { filled = cells; return nil }

	s.Confirm = func(context.Context, string) error { return errors.New("not confirmed") }
	wantExit(t, s.RecordFacts(t.Context(), nil, fill), 4, "n2: not confirmed")
	equal(t, filled == nil, true)
	wantText(t, s.output(), "n2 Tern 1U Off serial SN2")

	err := s.load().RecordFacts(t.Context(), nil, fill)
	wantText(t, err.Error(), "machines.csv:4: n3: refused", "line 2 already has", "line 6 reports the same ids", "line 5 reports the same ids", "n6: refused: the BMC at")
	equal(t, fmt.Sprint(filled), "map[3:map[mac: serial:SN2 uuid:a1b2c3d4-e5f6-11eb-8000-020000000002]]")
	equal(t, fmt.Sprint(first(os.ReadDir(s.dir+"/facts"))), "[- n1.json - n2.json]")
}

func TestFactsNeverReplaceAnInspection(t *testing.T) {
	const inspected = `{"version": 1, "system": {"serial": "SN1"}}`
	second := emulate(t, smallServer(2))
	s := newSite(t, "SN1,SN2", emulate(t, smallServer(1)), second)
	s.write("facts/n2.json", inspected)
	must(t, s.load().RecordFacts(t.Context(), nil, nil))
	second.set("Systems/1", "Model", "Tern 2U")
	must(t, s.load().RecordFacts(t.Context(), []string{"n1", "n2"}, nil))
	equal(t, string(first(os.ReadFile(s.dir+"/facts/n2.json"))), inspected)
	equal(t, first(inspect.ReadFile(s.dir+"/facts/n2-2.json")).System.Product, "Tern 2U")
}

func TestDisksAreThoseThatTheHostSees(t *testing.T) {
	links := func(paths ...string) (list []object) {
		for _, path := range paths {
			list = append(list, object{"@odata.id": "/redfish/v1/" + path})
		}
		return list
	}
	resources := smallServer(1)
	add := func(path string, o object) { resources["/redfish/v1/"+path] = o }
	add("Storage", object{"Members": links("Storage/1"), "Members@odata.nextLink": "/redfish/v1/Storage/page2"})
	add("Storage/page2", object{"Members": links("Storage/2")})
	add("Storage/2", object{"Drives": links("D/a", "D/b/", "D/spare", "D/bay", "D/again", "D/raw"), "Volumes": links("V")[0]})
	add("D/a", object{"CapacityBytes": 1e12})
	add("D/b", object{"CapacityBytes": 1e12, "Links": object{"Volumes": links("V/raid")}})
	add("D/spare", object{"CapacityBytes": 1e12, "HotspareType": "Global"})
	add("D/bay", object{"CapacityBytes": 1e12, "Status": object{"State": "Absent"}})
	add("D/again", object{"CapacityBytes": 48e10, "SerialNumber": "DISK01"})
	add("D/raw", object{"CapacityBytes": 2e12, "Protocol": "NVMe", "Model": 7})
	add("V", object{"Members": links("V/raid", "V/namespace")})
	add("V/raid", object{"CapacityBytes": 9e11, "VolumeType": "Mirrored", "Links": object{"Drives": links("D/a")}})
	add("V/namespace", object{"CapacityBytes": 2e12, "Links": object{"Drives": links("D/raw")}})
	s := newSite(t, "SN1", emulate(t, resources))
	must(t, s.RecordFacts(t.Context(), nil, nil))
	equal(t, diskKinds(first(inspect.ReadFile(s.dir+"/facts/n1.json"))), "1 of 2000000000000 nvme, 1 of 480000000000 sata, 1 of 900000000000 ")
}

func TestWhatTheBMCRefusesToShowIsLeftOut(t *testing.T) {
	e := emulate(t, smallServer(1))
	e.intercept = refuseIf("/Drives/", http.StatusForbidden, "Not licensed")
	s := newSite(t, "SN1", e)
	must(t, s.RecordFacts(t.Context(), nil, nil))
	wantText(t, s.output(), "warning: cannot read the disks", "Not licensed", "0 disks and 1 port")
}

// refuseIf answers the requests that contain a text with a Redfish error.
func refuseIf(text string, status int, message string) func(http.ResponseWriter, *http.Request, string) bool {
	return func(w http.ResponseWriter, r *http.Request, body string) bool {
		found := strings.Contains(r.Method+" "+r.URL.Path+" "+r.Header.Get("If-Match")+body, text)
		if found {
			http.Error(w, `{"error": {"@Message.ExtendedInfo": [{"Message": "`+message+`"}]}}`, status)
		}
		return found
	}
}

func TestLogin(t *testing.T) {
	for name, noSessions := range map[string]bool{"session": false, "basic": true} {
		t.Run(name, func(t *testing.T) {
			e := emulate(t, smallServer(1))
			if noSessions {
				e.intercept = refuseIf("/Sessions", http.StatusMethodNotAllowed, "")
			}
			must(t, newSite(t, "SN1", e).RecordFacts(t.Context(), nil, nil))

			s := newSite(t, "SN1,SN2,SN3", e, e, e)
			s.Dialer.Netrc = first(redfish.ParseNetrc("netrc", []byte("default login root password wrong-password")))
			err := s.RecordFacts(t.Context(), nil, nil)
			wantExit(t, err, 1, "refused the user name or password")
			equal(t, e.badLogins, 1)
			wantText(t, s.output(), "default password will be sent to: 127.0.0.1")
			equal(t, strings.Contains(s.output()+err.Error(), "wrong-password"), false)
		})
	}
}

func TestNothingIsSentWithoutConsent(t *testing.T) {
	e := emulate(t, smallServer(1))
	e.intercept = func(http.ResponseWriter, *http.Request, string) bool { t.Error("a request was sent"); return true }
	s := newSite(t, "SN1", e)
	s.Dialer.Netrc = first(redfish.ParseNetrc("netrc", []byte("default login root password x")))
	s.Confirm = func(context.Context, string) error { return errors.New("not confirmed") }
	wantExit(t, s.RecordFacts(t.Context(), nil, nil), 1, "not confirmed")
	s.Dialer.Insecure = false
	wantExit(t, s.RecordFacts(t.Context(), nil, nil), 2, "plain HTTP")
}

func TestPasswordStaysOnTheBMC(t *testing.T) {
	other := emulate(t, smallServer(2))
	other.intercept = func(http.ResponseWriter, *http.Request, string) bool { t.Error("a request was sent"); return true }
	e := emulate(t, smallServer(1))
	e.intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusTemporaryRedirect)
		}
		return r.Method == http.MethodPost
	}
	wantExit(t, newSite(t, "SN1", e).RecordFacts(t.Context(), nil, nil), 1, "refers to another server")
}

func TestLoginErrorsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		request string
		status  int
		message string
		says    string
	}{
		{"/Sessions ", http.StatusBadRequest, "Base.1.4.SessionLimitExceeded", "has no free session"},
		{"/Sessions ", http.StatusForbidden, "iLO.2.14.CreateLimitReachedForResource", "has no free session"},
		{"/Sessions ", http.StatusForbidden, "Base.1.8.PasswordChangeRequired", "password must be changed"},
		{"/Sessions ", http.StatusUnprocessableEntity, password + " is wrong", "refused the user name or password"},
		{"/Sessions ", http.StatusInternalServerError, "cannot check " + password, "cannot check"},
		{"/Systems/1", http.StatusUnauthorized, "", "the BMC has ended the session"},
		{"/Drives/", http.StatusUnauthorized, "", "the BMC has ended the session"},
	} {
		e := emulate(t, smallServer(1))
		e.intercept = refuseIf(c.request, c.status, c.message)
		s := newSite(t, "SN1", e)
		wantExit(t, s.RecordFacts(t.Context(), nil, nil), 1, c.says)
		equal(t, strings.Contains(s.output(), password), false)
	}
}
