package lldp

import (
	"reflect"
	"strings"
	"testing"
	"unicode"
)

func tlv(kind byte, value string) string {
	return string([]byte{kind<<1 | byte(len(value)>>8), byte(len(value))}) + value
}

var (
	lldpHead  = tlv(1, "\x04\x02\x00\x5e\xf0\x00\x01") + tlv(2, "\x05Ethernet1/7")
	lldpAlive = tlv(3, "\x00\x78")
	lldpEnd   = tlv(0, "")
	lldpFrame = lldpHead + lldpAlive + tlv(4, "rack 1\r\n") + tlv(5, "leaf-a\x00") +
		tlv(127, "\x00\x80\xc2\x03\x00\xc8\x04stor") + tlv(127, "\x00\x80\xc2\x01\x00\x78") + tlv(127, "\x00\x80\xc2\x03\x00\x78\x03app") + lldpEnd
)

func TestParse(t *testing.T) {
	for name, tc := range map[string]struct {
		frame string
		want  Neighbour
	}{
		"full":         {lldpFrame, Neighbour{Switch: "leaf-a", Chassis: "02:00:5e:f0:00:01", Port: "Ethernet1/7", Description: "rack 1", VLANs: []int{120, 200}}},
		"minimal":      {lldpHead + lldpAlive + lldpEnd, Neighbour{Chassis: "02:00:5e:f0:00:01", Port: "Ethernet1/7"}},
		"binary ids":   {tlv(1, "\x05\x01\xc0\x00\x02\x01") + tlv(2, "\x07\x01\xff") + lldpAlive + lldpEnd, Neighbour{Chassis: "192.0.2.1", Port: "01ff"}},
		"short option": {lldpHead + lldpAlive + tlv(5, "leaf-a") + tlv(127, "\x00\x80\xc2\x01") + lldpEnd, Neighbour{Switch: "leaf-a", Chassis: "02:00:5e:f0:00:01", Port: "Ethernet1/7"}},
		"long field":   {lldpHead + lldpAlive + tlv(6, strings.Repeat("x", 300)) + tlv(5, "leaf-a"), Neighbour{Switch: "leaf-a", Chassis: "02:00:5e:f0:00:01", Port: "Ethernet1/7"}},
		"withdrawn":    {lldpHead + tlv(3, "\x00\x00") + lldpEnd, Neighbour{}},
		"cut short":    {lldpFrame[:12], Neighbour{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, ok := parse([]byte(tc.frame))
			if !reflect.DeepEqual(got, tc.want) || ok != (tc.want.Port != "") {
				t.Errorf("got %+v, %v; want %+v", got, ok, tc.want)
			}
		})
	}
}

func FuzzLLDP(f *testing.F) {
	f.Add([]byte(lldpFrame))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if n, _ := parse(frame); strings.ContainsFunc(n.Switch+n.Chassis+n.Port+n.Description, unicode.IsControl) {
			t.Errorf("control character in %+v", n)
		}
	})
}
