package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vincent-petithory/dataurl"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/rack/watch"
)

// A watched is an agent that reports to a real watch server, over TLS.
type watched struct {
	*testAgent
	dir       string
	installed []byte // the config that the installer was given
}

func newWatched(t *testing.T, rule string) *watched {
	w := &watched{testAgent: newTestAgent(t), dir: t.TempDir()}
	w.After = "auto"
	w.edit("rules/all.yaml", "name: all\n"+rule)
	server, err := watch.Open(watch.Options{Dir: w.dir, Overdue: time.Hour})
	require.NoError(t, err)
	token, err := report.ReadToken(server.TokenFile)
	require.NoError(t, err)

	donor := httptest.NewTLSServer(nil) // only for its certificate
	donor.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: donor.TLS.Certificates})
	require.NoError(t, err)
	go func() { _ = server.Serve(t.Context(), listener) }()
	w.CA = slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("secret")}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
	w.Reporter = report.NewClient("https://"+listener.Addr().String()+"/", token, donor.Client())
	t.Cleanup(w.Reporter.Close)

	w.machine.run = func(_ context.Context, plan *install.Plan, _ install.Options) (install.Result, error) {
		w.installed = plan.Config.Ignition
		assert.NotContains(t, string(w.installed), token)
		w.facts.Disks = slices.Clone(w.facts.Disks)
		w.facts.Disks[0].Content, w.facts.Disks[0].Stamp = inspect.CoreOS, new(plan.Decision.Stamp())
		return install.Result{Plan: plan}, nil
	}
	return w
}

func (w *watched) install() types.Config {
	_, err := w.Once(w.t.Context())
	require.NoError(w.t, err)
	config, findings, err := v3_5.ParseCompatibleVersion(w.installed)
	require.NoError(w.t, err)
	require.Empty(w.t, findings.Entries)
	return config
}

func (w *watched) waitFor(state report.State) (m watch.Machine) {
	require.Eventually(w.t, func() bool {
		if machines, _ := watch.ReadFolder(w.dir); len(machines) == 1 {
			m = machines[0]
		}
		return m.State == state
	}, time.Minute, 20*time.Millisecond)
	return m
}

func TestTheUnitConfirmsTheFirstBoot(t *testing.T) {
	w := newWatched(t, "hostname: node-1\ninstall: {confirm: true}\n")
	var shown *install.Plan
	w.Show = func(plan *install.Plan) error { shown = plan; return nil }
	config := w.install()
	assert.NotContains(t, string(shown.Config.Ignition), "confirm")
	assert.False(t, w.waitFor(report.Installed).Up())

	root := t.TempDir()
	for _, file := range config.Storage.Files {
		contents, err := dataurl.DecodeString(*file.Contents.Source)
		require.NoError(t, err)
		assert.NotContains(t, string(contents.Data), "PRIVATE KEY")
		assert.Equal(t, strings.Contains(file.Path, "confirm"), *file.Mode == 0o600, file.Path)
		write(t, filepath.Join(root, file.Path), string(contents.Data))
	}
	// This is how systemd reads the line.
	unit := strings.NewReplacer("\\\n", " ", "$$", "$").Replace(*config.Systemd.Units[0].Contents)
	parts := regexp.MustCompile(`(?ms)^WorkingDirectory=(\S+).*^ExecStart=-(\S+) -c '([^']+)'$`).FindStringSubmatch(unit)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, parts[2], "-c", parts[3])
	command.Dir, command.Env, command.WaitDelay = filepath.Join(root, parts[1]), []string{"PATH=" + os.Getenv("PATH")}, time.Second
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)

	m := w.waitFor(report.Booted)
	assert.True(t, m.Up())
	assert.Equal(t, "node-1", m.Hostname)
	left, _ := filepath.Glob(filepath.Join(root, confirmFiles+"*"))
	assert.Empty(t, left, "it must report only once")
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, confirmUnitName), confirmUnit)
	// With the unit enabled, an ordering cycle through the target would be reported too.
	wants := filepath.Join(dir, "multi-user.target.wants")
	require.NoError(t, errors.Join(os.Mkdir(wants, 0o755), os.Symlink("../"+confirmUnitName, filepath.Join(wants, confirmUnitName))))
	command := exec.CommandContext(t.Context(), "systemd-analyze", "verify", "--man=no", filepath.Join(dir, confirmUnitName), "multi-user.target")
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.NotContains(t, string(out), confirmUnitName)
}

func TestWhenAConfirmationIsExpected(t *testing.T) {
	const confirm = "install: {confirm: true}\n"
	for name, c := range map[string]struct {
		rule, template, after string
		unit, due             bool
	}{
		"by default":           {"", "", "auto", false, false},
		"after a reboot":       {confirm, "", "auto", true, true},
		"powered off by rule":  {"install: {confirm: true, after: poweroff}\n", "", "auto", true, false},
		"left on by the media": {confirm, "", "stay", true, false},
		"a replaced config":    {confirm, "ignition: {config: {replace: {source: 'https://example.com/a.ign'}}}", "auto", false, false},
		"its own unit":         {confirm, "systemd: {units: [{name: piezo-confirm.service, mask: true}]}", "auto", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatched(t, c.rule+"templates: [a.bu]\n")
			w.After = c.after
			w.edit("a.bu", "variant: fcos\nversion: 1.5.0\n"+c.template)
			w.install()
			w.Reporter.Close()
			m := w.waitFor(report.Installed)
			assert.Equal(t, []bool{c.unit, c.unit, c.due}, []bool{bytes.Contains(w.installed, []byte("curlrc")), m.Confirm, !m.Due.IsZero()})
		})
	}
}

func TestTheLastReportHasTheStampAndTheSlowFacts(t *testing.T) {
	w := newWatched(t, "nics: {up: {match: {carrier: true}}}\n")
	slow := 0
	w.machine.inspect = func(_ context.Context, options inspect.Options) (*inspect.Facts, error) {
		facts := w.facts
		if facts.NICs = slices.Clone(facts.NICs); options.Links {
			facts.NICs[0].Carrier = new(true)
			slow++
		}
		return &facts, nil
	}
	w.install()
	_, err := w.options().Inspect(t.Context())
	require.NoError(t, err)
	facts, err := w.waitFor(report.Installed).Facts()
	require.NoError(t, err)
	assert.Equal(t, "dc1", facts.Disks[0].Stamp.Fleet)
	assert.Equal(t, new(true), facts.NICs[0].Carrier)
	assert.Equal(t, 1, slow)
}

// --ca accepts a file that Windows has saved, so the installed system must get its certificates too.
func TestCertificatesAreFoundAfterAByteOrderMark(t *testing.T) {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("certificate")})
	utf16 := []byte{0xff, 0xfe}
	for _, b := range certificate {
		utf16 = append(utf16, b, 0)
	}
	assert.Equal(t, certificate, certificatesIn(append([]byte("\uFEFF"), certificate...)))
	assert.Equal(t, certificate, certificatesIn(utf16))
}
