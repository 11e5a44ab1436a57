package lab

import (
	"io"
	"os"
	"path/filepath"
)

// DirectKernel returns the QEMU arguments, for [vm.Boot.Extra], that start a kernel ahead of the firmware's boot order.
func (g *Guest) DirectKernel(kernel, args string, initrds ...string) []string {
	g.t.Helper()
	initrd := initrds[0]
	if len(initrds) > 1 {
		initrd = g.joinInitrds(initrds)
	}
	return []string{"-kernel", kernel, "-append", args, "-initrd", initrd}
}

// joinInitrds does what a boot loader does with several initrds, and returns the joined file.
func (g *Guest) joinInitrds(initrds []string) string {
	g.t.Helper()
	out, err := os.Create(filepath.Join(g.Dir, "initrd.img"))
	check(g.t, err)
	for _, initrd := range initrds {
		in, err := os.Open(initrd)
		check(g.t, err)
		size, err := io.Copy(out, in)
		check(g.t, err)
		check(g.t, in.Close())
		// The kernel looks for the next archive at a multiple of four bytes.
		_, err = out.Write(make([]byte, -size&3))
		check(g.t, err)
	}
	check(g.t, out.Close())
	return out.Name()
}
