package installer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The live system's kernel arguments that CoreOS's own installer service forwards,
// to the first boot only or to every boot.
var (
	firstBootKargs = []string{
		"ip", "ifname", "rd.route", "bootdev", "BOOTIF", "rd.bootif", "nameserver", "rd.peerdns", "biosdevname",
		"vlan", "bond", "team", "bridge", "rd.net.timeout.carrier", "coreos.no_persist_ip", "coreos.force_persist_ip",
		"ipv6.disable", "net.ifnames", "net.naming-scheme",
	}
	persistentKargs = []string{"rd.dasd", "rd.zfcp", "rd.znet", "zfcp.allow_lun_scan", "cio_ignore"}
)

// kernelWord is one argument as the kernel splits them: quotes hold spaces.
var kernelWord = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)

// ForwardedArgs returns the installer's flags for a live system's command line.
func ForwardedArgs(cmdline string) ([]string, error) {
	var args, firstBoot []string
	for _, word := range kernelWord.FindAllString(cmdline, -1) {
		karg := strings.ReplaceAll(word, `"`, "")
		name, _, _ := strings.Cut(karg, "=")
		switch {
		case slices.Contains(firstBootKargs, name):
			firstBoot = append(firstBoot, karg)
		case slices.Contains(persistentKargs, name):
			args = append(args, "--append-karg", karg)
		default:
			continue
		}
		// The installer pastes these into a GRUB script.
		if strings.ContainsFunc(karg, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`$\'`, r) }) {
			return nil, fmt.Errorf("the live system's kernel argument %q cannot be passed on to the installed system; remove its spaces, quotes, $ and \\", word)
		}
	}
	if len(firstBoot) > 0 {
		args = append(args, "--firstboot-args", "rd.neednet=1 "+strings.Join(firstBoot, " "))
	}
	return args, nil
}
