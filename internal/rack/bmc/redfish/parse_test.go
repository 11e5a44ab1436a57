package redfish

import (
	"fmt"
	"strings"
	"testing"
)

var addresses = map[string]string{
	"192.0.2.10":                            "https://192.0.2.10",
	" BMC1.example.com:8443":                "https://bmc1.example.com:8443",
	"2001:db8::10":                          "https://[2001:db8::10]",
	"HTTP://bmc1/":                          "http://bmc1",
	"https://bmc1/restgui/start.html#login": "https://bmc1",
	"redfish-virtualmedia://bmc1/redfish/v1/Systems/1/":        "https://bmc1/redfish/v1/Systems/1",
	"idrac-redfish+http://[2001:db8::10]:8000/redfish/v1/":     "http://[2001:db8::10]:8000",
	"ilo5-virtualmedia+https://bmc1/redfish/v1/Systems/Node.1": "https://bmc1/redfish/v1/Systems/Node.1",
	"ipmi://192.0.2.10":        "only Redfish",
	"https://root:calvin@bmc1": "contains a user name or password",
	"192.0.2.300":              "not a host",
	"bmc 1":                    "not a host",
	"bmc1:99999":               "not a host",
	"":                         "not a host",
}

func TestParseAddress(t *testing.T) {
	for text, want := range addresses {
		a, err := ParseAddress(text)
		if err == nil && a.String() != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "calvin")) {
			t.Errorf("%q gives %v, %v; want %s", text, a, err, want)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for text := range addresses {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := ParseAddress(text); err == nil && (a.Hostname() == "" || strings.ContainsAny(a.Host, "/@?#") || a.System != "" && a.System[0] != '/') {
			t.Errorf("%q gives %+v", text, a)
		}
	})
}

const netrcText = "\ufeff# BMCs\r\nmachine BMC1 login root password default # a comment\r\n" +
	"machine bmc1:8443\n  login admin\n  password \"a \\\"b\\\" #c\"\ndefault login x password #y\n"

func TestParseNetrc(t *testing.T) {
	n, err := ParseNetrc("netrc", []byte(netrcText))
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]string{"bmc1:443": "{root default} false", "bmc1:8443": `{admin a "b" #c} false`, "bmc2": "{x #y} true"} {
		if a := (Address{Host: host}); fmt.Sprint(*n.login(a), n.UsesDefault(a)) != want {
			t.Errorf("%s has %v, want %s", host, n.login(a), want)
		}
	}
	for _, text := range []string{"machine a\nlogin b password two words", "\npassword words", "default\npassword"} {
		if _, err := ParseNetrc("netrc", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "netrc:2: ") || strings.Contains(err.Error(), " words") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzParseNetrc(f *testing.F) {
	f.Add([]byte(netrcText))
	f.Fuzz(func(t *testing.T, data []byte) {
		if n, err := ParseNetrc("netrc", data); err != nil && n.login(Address{Host: "bmc1"}) != nil {
			t.Error("a broken file gives credentials")
		}
	})
}
