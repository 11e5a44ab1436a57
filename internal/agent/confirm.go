package agent

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/clarketm/json" // leaves out empty structs
	"github.com/coreos/ignition/v2/config/v3_0/types"
	"github.com/vincent-petithory/dataurl"

	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

//go:embed confirm.service
var confirmUnit string

const (
	confirmUnitName = "piezo-confirm.service"
	confirmFiles    = "/etc/piezo/confirm" // the start of the paths that the unit reads
)

// withConfirmation returns a copy of the plan whose config also reports the first
// boot, if install.confirm asks for that. Plans and digests never hold the token.
func (a *Agent) withConfirmation(plan *install.Plan) *install.Plan {
	if plan.Action != rules.Install || !plan.Decision.Settings.Confirm {
		return plan
	}
	if a.Reporter == nil {
		a.Log.Warn().Msg("install.confirm has no effect, because the boot media were made without --watch")
		return plan
	}
	ignition, err := addConfirmUnit(plan.Config.Ignition, a.Reporter.Confirmation(), a.CA)
	if err != nil {
		a.Log.Warn().Msgf("install.confirm has no effect: %v", err)
		return plan
	}
	a.Reporter.ExpectConfirmation(cmp.Or(a.ending(plan.Action), plan.Decision.Settings.After) == "reboot")
	next, config := *plan, *plan.Config
	next.Config, config.Ignition = &config, ignition
	return &next
}

// A jsonObject keeps every field that it is not asked to change, in any spec version.
type jsonObject map[string]json.RawMessage

func addConfirmUnit(ignition []byte, request report.Confirmation, ca []byte) ([]byte, error) {
	var config jsonObject
	var header struct {
		Ignition struct {
			Config struct{ Replace struct{ Source string } }
		}
	}
	if err := errors.Join(json.Unmarshal(ignition, &config), json.Unmarshal(ignition, &header)); err != nil {
		return nil, err
	}
	if header.Ignition.Config.Replace.Source != "" {
		return nil, errors.New("the config has ignition.config.replace, so Ignition would discard the unit that reports")
	}
	// Ignition stops the boot at a config that has one name twice.
	for _, name := range []string{confirmUnitName, confirmFiles + ".curlrc", confirmFiles + "-ca.pem"} {
		if bytes.Contains(ignition, []byte(`"`+name+`"`)) {
			return nil, fmt.Errorf("the config has its own %s", name)
		}
	}
	// The types are those of Ignition spec 3.0, so they are valid in every config.
	file := func(path string, data []byte) types.File {
		contents := types.FileEmbedded1{Mode: new(0o600), Contents: types.FileContents{Source: new("data:," + dataurl.Escape(data))}}
		return types.File{Node: types.Node{Path: path, Overwrite: new(true)}, FileEmbedded1: contents}
	}
	files := []types.File{file(confirmFiles+".curlrc", curlConfig(request))}
	if certificates := certificatesIn(ca); certificates != nil {
		files = append(files, file(confirmFiles+"-ca.pem", certificates))
	}
	unit := types.Unit{Name: confirmUnitName, Enabled: new(true), Contents: &confirmUnit}
	err := errors.Join(appendTo(config, "storage", "files", files...), appendTo(config, "systemd", "units", unit))
	if err != nil {
		return nil, err
	}
	return json.Marshal(config)
}

// appendTo adds items to the list config.section.key.
func appendTo[T any](config jsonObject, section, key string, items ...T) (err error) {
	object, list := jsonObject{}, []json.RawMessage{}
	if config[section] != nil {
		err = json.Unmarshal(config[section], &object)
	}
	if err == nil && object[key] != nil {
		err = json.Unmarshal(object[key], &list)
	}
	if err != nil {
		return err
	}
	for _, item := range items {
		data, _ := json.Marshal(item) // strings, numbers and booleans cannot fail
		list = append(list, data)
	}
	object[key], _ = json.Marshal(list)
	config[section], err = json.Marshal(object)
	return err
}

var curlEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// curlConfig keeps the token out of the unit and the process list, which every user can read.
func curlConfig(request report.Confirmation) []byte {
	return fmt.Appendf(nil, `url = "%s"
header = "Authorization: Bearer %s"
data = ""
globoff
fail
silent
show-error
max-time = 10
`, curlEscapes.Replace(request.URL), request.Token)
}

// certificatesIn leaves out everything else in a PEM file, such as a private key.
func certificatesIn(data []byte) (certificates []byte) {
	for block, rest := pem.Decode(yamldoc.Text(data)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}
