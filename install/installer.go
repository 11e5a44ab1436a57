package install

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const installer = "coreos-installer"

// The live system's kernel arguments that the stock installer service forwards,
// to the first boot and for good.
var (
	firstBootKargs = []string{
		"ip", "ifname", "rd.route", "bootdev", "BOOTIF", "rd.bootif", "nameserver", "rd.peerdns", "biosdevname",
		"vlan", "bond", "team", "bridge", "rd.net.timeout.carrier", "coreos.no_persist_ip", "coreos.force_persist_ip",
		"ipv6.disable", "net.ifnames", "net.naming-scheme",
	}
	lastingKargs = []string{"rd.dasd", "rd.zfcp", "rd.znet", "zfcp.allow_lun_scan", "cio_ignore"}
)

// kernelWord is one argument as the kernel splits them: quotes hold spaces.
var kernelWord = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)

// forwardedArgs returns the installer's flags for a live system's command line.
func forwardedArgs(cmdline string) ([]string, error) {
	var args, firstBoot []string
	for _, word := range kernelWord.FindAllString(cmdline, -1) {
		karg := strings.ReplaceAll(word, `"`, "")
		name, _, _ := strings.Cut(karg, "=")
		switch {
		case slices.Contains(firstBootKargs, name):
			firstBoot = append(firstBoot, karg)
		case slices.Contains(lastingKargs, name):
			args = append(args, "--append-karg", karg)
		default:
			continue
		}
		// The installer pastes these into a GRUB script.
		if strings.ContainsFunc(karg, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`$\'`, r) }) {
			return nil, fmt.Errorf("the live system's kernel argument %q cannot be passed on; remove its spaces, quotes, $ and \\", word)
		}
	}
	if len(firstBoot) > 0 {
		args = append(args, "--firstboot-args", "rd.neednet=1 "+strings.Join(firstBoot, " "))
	}
	return args, nil
}

// runInstaller runs it to its end. Nothing cancels it: killed at the wrong
// moment, it leaves a disk that boots without a config.
func (h *host) runInstaller(args []string, progress func(percent int)) error {
	cmd, err := h.command(context.Background(), installer, args...)
	if err != nil {
		return err
	}
	out, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	cmd.Stdout = cmd.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	cause := readOutput(out, progress, func(line string) { h.log.Info().Msg(installer + ": " + line) })
	if err := cmd.Wait(); err != nil {
		return errors.New(installer + ": " + cmp.Or(cause, err.Error()))
	}
	return nil
}

var progressLine = regexp.MustCompile(`^(?:> )?Read disk .*?(?:\((\d{1,3})%\))?$`)

// readOutput passes on the installer's progress and messages, and returns its
// first error with the causes; later ones only say that the install failed.
func readOutput(out io.Reader, progress func(percent int), say func(line string)) string {
	var causes []string
	inError := false
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		for part := range bytes.SplitSeq(lines.Bytes(), []byte("\r")) {
			line := string(bytes.TrimSpace(part))
			if m := progressLine.FindStringSubmatch(line); m != nil {
				if percent, err := strconv.Atoi(m[1]); err == nil {
					progress(min(percent, 100))
				}
				continue
			}
			if line == "" || line == "Caused by:" {
				continue
			}
			say(line)
			if strings.HasPrefix(strings.ToLower(line), "error: ") && causes == nil {
				causes, inError = []string{line[len("error: "):]}, true
			} else if inError = inError && part[0] == ' '; inError {
				causes = append(causes, line)
			}
		}
	}
	_, _ = io.Copy(io.Discard, out) // after an overlong line, so that the installer never blocks
	return strings.Join(causes, ": ")
}
