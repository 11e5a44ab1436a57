package butane

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/coreos/butane/config"
	"github.com/coreos/butane/config/common"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/render/internal/repo"
)

func TestEveryVersionAgreesWithButane(t *testing.T) {
	const body = "passwd: {users: [{name: core, ssh_authorized_keys: [k]}]}\nstorage: {files: [{path: /a, mode: 0640, contents: {inline: a b}}]}\nsystemd: {units: [{name: a.service, mask: true}]}\n"
	for variant, numbers := range versions {
		for version := range numbers {
			text := fmt.Sprintf("variant: %s\nversion: %s\n%s", variant, version, body)
			if variant == "openshift" {
				text += "metadata: {name: a, labels: {machineconfiguration.openshift.io/role: worker}}\n"
			}
			options := common.TranslateBytesOptions{Raw: true}
			options.NoResourceAutoCompression = true
			raw, _, err := config.TranslateBytes([]byte(text), options)
			var want types.Config
			got := (&Translator{}).Translate(Parse(text), Values{}, repo.Folder{})
			if err != nil || json.Unmarshal(raw, &want) != nil {
				t.Fatal(variant, version, err)
			}
			if !reflect.DeepEqual(got.Config, want) {
				t.Errorf("%s %s gave\n%+v\nwant\n%s", variant, version, got, raw)
			}
		}
	}
}
