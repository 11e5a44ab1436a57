package livenet

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
)

// profilePrefix starts the path of each profile that piezo gives to the live system.
const profilePrefix = "/run/NetworkManager/system-connections/piezo-"

// activationTimeout is for profiles whose ports already have a link.
const activationTimeout = 20 * time.Second

// A connection is a profile that NetworkManager has activated, or is activating.
type connection struct{ uuid, kind, state, device, file string }

func (s *Switcher) connections(ctx context.Context) ([]connection, error) {
	out, err := s.Host.Output(ctx, "nmcli", "--escape=no", "--get-values=UUID,TYPE,STATE,DEVICE,FILENAME", "connection", "show", "--active")
	var active []connection
	for line := range strings.SplitSeq(out, "\n") {
		if f := strings.SplitN(line, ":", 5); len(f) == 5 && f[1] != "loopback" {
			active = append(active, connection{f[0], f[1], f[2], f[3], f[4]})
		}
	}
	return active, err
}

// activateLinks replaces the active profiles by those of n, without their addresses.
func (s *Switcher) activateLinks(ctx context.Context, n Network) error {
	if err := s.removeProfiles(ctx); err != nil {
		return err
	}
	active, err := s.connections(ctx)
	if err != nil {
		return err
	}
	for _, c := range active {
		if strings.HasPrefix(c.file, profilePrefix) {
			continue
		}
		s.media = append(s.media, c)
		// This fails for a port that went down with its bond.
		_ = s.Host.Run(ctx, "nmcli", "connection", "down", "uuid", c.uuid)
	}
	s.current = n
	return s.loadProfiles(ctx, n.Profiles, withoutAddresses)
}

// withoutAddresses replaces a rendered profile's IP sections, which are its last.
func withoutAddresses(profile []byte) []byte {
	link, _, found := bytes.Cut(profile, []byte("\n[ipv4]\n"))
	if !found {
		return profile // the port of a bond or bridge
	}
	ipv6 := "method=disabled\n"
	if _, section, _ := bytes.Cut(profile, []byte("\n[ipv6]\n")); !bytes.Contains(section, []byte(ipv6)) {
		ipv6 = "method=link-local\naddr-gen-mode=eui64\n" // neighbour discovery needs a source address
	}
	return fmt.Appendf(nil, "%s\n[ipv4]\nmethod=disabled\n\n[ipv6]\n%s", link, ipv6)
}

// addAddresses applies the whole profiles. Unlike a new activation, this keeps the links up.
func (s *Switcher) addAddresses(ctx context.Context, n Network) error {
	if err := s.loadProfiles(ctx, n.Profiles, bytes.Clone); err != nil {
		return err
	}
	for _, iface := range n.Interfaces {
		if link, err := findLink(iface); err != nil {
			return err
		} else if hasIP(iface) {
			if err := s.Host.Run(ctx, "nmcli", "device", "reapply", link.Attrs().Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadProfiles hands profiles to NetworkManager, which activates each when its port has a link.
func (s *Switcher) loadProfiles(ctx context.Context, profiles []render.File, edit func([]byte) []byte) error {
	if err := os.MkdirAll(s.Host.Path(path.Dir(profilePrefix)), 0o700); err != nil {
		return err
	}
	args := []string{"connection", "load"}
	for _, profile := range profiles {
		// The priority puts it ahead of the default DHCP profile.
		data := bytes.Replace(edit(profile.Data), []byte("[connection]\n"), []byte("[connection]\nautoconnect-priority=999\n"), 1)
		if err := os.WriteFile(s.Host.Path(profilePrefix+profile.Name), data, 0o600); err != nil {
			return err
		}
		args = append(args, profilePrefix+profile.Name)
	}
	return s.Host.Run(ctx, "nmcli", args...)
}

func (s *Switcher) removeProfiles(ctx context.Context) error {
	if s.current.IsZero() {
		return nil
	}
	for _, profile := range s.current.Profiles {
		if err := os.RemoveAll(s.Host.Path(profilePrefix + profile.Name)); err != nil {
			return err
		}
	}
	s.current = Network{}
	return s.Host.Run(ctx, "nmcli", "connection", "reload")
}

// checkActive waits for the profile of each interface. Those of ports are left to [Switcher.checkPorts].
func (s *Switcher) checkActive(ctx context.Context, n Network) problem.List {
	return retry(ctx, activationTimeout, func() (problems problem.List) {
		active, err := s.connections(ctx)
		if err != nil {
			return problem.From(err)
		}
		for _, iface := range n.Interfaces {
			file := profilePrefix + iface.Name + ".nmconnection"
			if !slices.ContainsFunc(active, func(c connection) bool { return c.file == file && c.state == "activated" }) {
				problems.Add(problem.Failed, iface.Pos, "NetworkManager did not activate the interface %s; check its settings", iface.Name)
			}
		}
		return problems
	})
}

// restoreMedia activates again what was active before the first change.
func (s *Switcher) restoreMedia(ctx context.Context) error {
	if err := s.removeProfiles(ctx); err != nil || len(s.media) == 0 {
		return err
	}
	// A failure here means that the cable or the DHCP server is missing, and the next fetch reports that.
	for _, c := range s.media {
		args := []string{"--wait=0", "connection", "up", "uuid", c.uuid}
		if c.kind == "802-3-ethernet" {
			args = append(args, "ifname", c.device) // the default profile serves several ports
		}
		_ = s.Host.Run(ctx, "nmcli", args...)
	}
	s.media = nil
	_ = s.Host.Run(ctx, "nm-online", "--quiet", "--timeout=30")
	return nil
}
