package images

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

// PXE names CoreOS's own PXE files, by the paths or URLs that the boot loader requests.
type PXE struct {
	Kernel, Initramfs, Rootfs string
	// RootfsURL makes the live system download its root, which needs half the
	// memory that loading Rootfs does.
	RootfsURL string
}

const (
	initrdName = "piezo.img"
	marker     = "# Written by \"piezo live pxe\", which replaces a file that has this line.\n"
)

// WritePXE writes piezo.img, an additional initrd, and boot.ipxe and grub.cfg, which load it.
func (l *Live) WritePXE(dir string, p PXE) error {
	kargs := []string{"ignition.firstboot", "ignition.platform.id=metal"}
	initrds := []string{p.Initramfs, p.Rootfs, initrdName}
	if p.RootfsURL != "" {
		if !strings.Contains(p.RootfsURL, "://") {
			shown, _, _ := strings.Cut(p.RootfsURL[strings.LastIndex(p.RootfsURL, "@")+1:], "?") // without credentials
			return problem.Invalidf("--rootfs-url %q is not a URL: it must start with http:// or https://", shown)
		}
		kargs = append(kargs, "coreos.live.rootfs_url="+p.RootfsURL)
		initrds = slices.Delete(initrds, 1, 2)
	}
	for _, word := range slices.Concat([]string{p.Kernel}, initrds, kargs) {
		if hasCredentials(word) {
			return problem.Invalidf("the URL of a PXE file contains credentials or a query, which the boot scripts and every console would show; serve CoreOS's files without authentication")
		}
		if !plainWord.MatchString(word) {
			return problem.Invalidf("%q contains a space, a quote, $ or another special character, which a boot loader does not accept in a file name", word)
		}
	}
	kargs = append(kargs, l.Kargs...)
	c, err := l.config()
	if err != nil {
		return err
	}
	if dir == "" {
		return errEmptyOutput
	}
	for _, name := range []string{"boot.ipxe", "grub.cfg"} {
		name = filepath.Join(dir, name)
		if old, err := os.ReadFile(name); err == nil && !strings.Contains(string(old), marker) {
			return problem.Invalidf("%s was not written by piezo and would be overwritten; move it, or choose another folder for --out", name)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range []string{initrdName, "boot.ipxe", "grub.cfg"} { // check all three before the first is replaced
		if _, err := resolveTarget(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if err := writeFile(filepath.Join(dir, initrdName), l.mode(), func(w io.Writer) error { return l.writeInitrd(w, c) }); err != nil {
		return err
	}
	writeScript := func(name string, text []byte) error {
		return writeFile(filepath.Join(dir, name), 0o644, func(w io.Writer) error {
			_, err := w.Write(text)
			return err
		})
	}
	if err := writeScript("boot.ipxe", ipxe(p.Kernel, initrds, kargs)); err != nil {
		return err
	}
	return writeScript("grub.cfg", grub(p.Kernel, initrds, kargs))
}

// ipxe does not retry: a machine that cannot get the files should try its next boot device.
func ipxe(kernel string, initrds, kargs []string) []byte {
	var names, loads string
	for i, initrd := range initrds {
		// Under UEFI, older kernels load only the initrds that their arguments name.
		names += fmt.Sprintf(" initrd=initrd%d", i)
		loads += fmt.Sprintf("initrd --name initrd%d %s\n", i, initrd)
	}
	return fmt.Appendf(nil, "#!ipxe\n%skernel %s%s %s\n%sboot\n", marker, kernel, names, strings.Join(kargs, " "), loads)
}

func grub(kernel string, initrds, kargs []string) []byte {
	quote := func(words ...string) string { return "'" + strings.Join(words, "' '") + "'" }
	path := func(name string) string {
		if scheme, rest, ok := strings.Cut(name, "://"); ok {
			host, file, _ := strings.Cut(rest, "/")
			return quote("(" + strings.ToLower(scheme) + "," + host + ")/" + file)
		}
		if strings.HasPrefix(name, "/") {
			return quote(name)
		}
		return `"$config_directory"/` + quote(name)
	}
	var paths []string
	for _, initrd := range initrds {
		paths = append(paths, path(initrd))
	}
	return fmt.Appendf(nil, "%sset timeout=1\nmenuentry 'Install CoreOS with piezo' {\n\tlinux %s %s\n\tinitrd %s\n}\n",
		marker, path(kernel), quote(kargs...), strings.Join(paths, " "))
}
