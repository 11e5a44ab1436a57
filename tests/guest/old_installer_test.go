package guest

import (
	"testing"

	"example.com/piezo/tests/lab"
)

// Older RHCOS ships an installer that copies keyfiles to another place, and knows no grub2/console.cfg.
func TestInstallWithAnInstallerOfRHCOS413(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	g := newInstallGuest(t, "OS", "DATA")
	g.Facts.Disks[0].Size, g.Facts.NICs = 12<<30, oneNIC
	unchanged := g.withData("DATA")
	g.onHost("OS", `strip -o coreos-installer `+lab.ExtraFile(t, "old_installer", "bin/coreos-installer")+`
		cp `+lab.File(t, "small.raw")+` newer.raw
		printf '\n# CONSOLE-SETTINGS-START\n# CONSOLE-SETTINGS-END\n' > console.cfg; echo 'source $prefix/console.cfg' > grub.cfg
		debugfs -w -f - 'newer.raw?offset=5242880' <<< $'cd grub2\nrm grub.cfg\nwrite grub.cfg grub.cfg\nwrite console.cfg console.cfg'`)

	const console = "console: ['ttyS0,115200n8']"
	g.fleet("newer-image", "os: {match: {serial: DATA}, erase: any}", console+", image: {file: /mnt/newer.raw, insecure: true}", "")
	g.fleet("own-image", "os: {match: {serial: OS}}", console+", kargs: [a=b]", "")
	g.Write("own-image/rules/net.yaml", "name: net\nnics: {up: {}}\nnetwork: {lan: {type: ethernet, ports: up, dhcp: true}}\n")
	g.Run(installJob + `
		cp coreos-installer /usr/bin/
		try version coreos-installer --version
		apply newer-image
		apply own-image
		try again piezo install --after stay --fleet own-image -o json
	`)

	g.wantResult("version", 0, "0.17.0")
	g.wantResult("newer-image", 1, "no place for console settings", "nothing was written")
	unchanged()
	g.wantResult("own-image", 0, "Install complete")
	g.wantInstall("OS", "own-image")
	g.wantFile("OS", "boot", "/coreos-firstboot-network/lan.nmconnection", "id=lan")
	g.wantFile("OS", "boot", "/loader/entries/lab.conf", "console=ttyS0,115200n8", "a=b")
	g.wantResult("again", 0, `"action": "keep"`)
}
