package render

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/piezo/internal/text/expand"
)

func TestHardwareTextStaysTextInUnits(t *testing.T) {
	for line, want := range map[string]string{
		`Description=%H {{ .system.product }}`:                   `Description=%H a b "c" 'd' $e %%n \ `,
		`ExecStart=/bin/x {{ .system.product }} y`:               `ExecStart=/bin/x "a b \"c\" 'd' $$e %%n \\" y`,
		`ExecStart=/bin/x "<{{ .system.product }}>"`:             `ExecStart=/bin/x "<a b \"c\" 'd' $$e %%n \\>"`,
		`ExecStart=/bin/x '{{ .system.product }}'`:               `ExecStart=/bin/x 'a b "c" \'d\' $$e %%n \\'`,
		`Environment=P={{ upper .system.product }}`:              `Environment=P="A B \"C\" 'D' $E %%N \\"`,
		`ExecStart=/bin/x {{ .system.serial }} {{ .vars.args }}`: `ExecStart=/bin/x ";" "a b" %i`,
	} {
		d := single(t, "systemd:\n  units:\n    - name: a.service\n      contents: |\n        [Service]\n        "+line+"\n        Type=oneshot\n", expand.Data{"args": `"a b" %i`})
		d.Data["system"] = expand.Data{"product": `a b "c" 'd' $e %n \`, "serial": ";"}
		mustEqual(t, *mustRender(t, d).unit("a.service").Contents, "[Service]\n"+want+"\nType=oneshot\n")
	}
	d := single(t, `systemd: {units: [{name: a.service, contents: "[Service]\n{{ .system.serial }}"}]}`, nil)
	d.Data["system"] = expand.Data{"serial": "ExecStart=/bin/evil"}
	mustRefuse(t, d, "cannot start a line")
}

func TestSystemdReadsHardwareTextBack(t *testing.T) {
	if testing.Short() {
		t.Skip("needs systemd-analyze")
	}
	const product = `a b "c" 'd' $e %n ; \`
	d := single(t, `systemd:
  units:
    - name: a.service
      contents: |
        [Unit]
        Description={{ .system.product }}
        [Service]
        Environment=A={{ .system.product }} "B={{ .system.product }}" 'C={{ .system.product }}'
        ExecStart=/bin/true {{ .system.product }} last
`, nil)
	d.Data["system"] = expand.Data{"product": product}
	dir := tree{"a.service": *mustRender(t, d).unit("a.service").Contents}.write(t)
	// At this level of logging, it prints the unit as it understood it.
	verify := exec.Command("systemd-analyze", "verify", "--man=no", filepath.Join(dir, "a.service"))
	verify.Env = append(os.Environ(), "SYSTEMD_LOG_LEVEL=debug")
	dump, err := verify.Output()
	if err != nil {
		t.Fatal(err)
	}
	mustSay(t, string(dump), "Description: "+product+"\n", "Environment: A="+product+"\n", "Environment: B="+product+"\n",
		"Environment: C="+product+"\n", `Command Line: /bin/true "a b \"c\" 'd' \$\$e %n ; \\" last`)
}
