package render

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/rules"
)

// Digest identifies what an install with these settings puts on a machine: the decoded
// Ignition config without the receipt, the keyfiles, kernel arguments, consoles and
// image. A secret counts as its ciphertext, so the digest is the same with and without
// the key. It is empty for a Config that did not come from [Renderer.Render].
//
// Installed machines keep their digest, so changing what goes into it makes all of them appear drifted.
func (c *Config) Digest(settings rules.Settings) string {
	var config types.Config
	if json.Unmarshal(c.sealedIgnition, &config) != nil {
		return ""
	}
	config.Storage.Files = slices.DeleteFunc(config.Storage.Files, func(file types.File) bool { return file.Path == receiptFile })
	for _, resource := range resources(&config) {
		// The same contents can be encoded and compressed in many ways.
		if data, ok, err := ignition.Contents(*resource); ok && err == nil {
			resource.Source, resource.Compression = new(fmt.Sprintf("%x", sha256.Sum256(data))), nil
		}
	}
	decoded, _ := json.Marshal(config) // it has just been read from JSON
	text := fmt.Appendf(decoded, "\nkargs %q\nconsole %q\n", c.Kargs, settings.Console)
	for _, keyfile := range c.Network {
		text = fmt.Appendf(text, "keyfile %q %q\n", keyfile.Name, keyfile.Data)
	}
	if image := settings.Image; image != nil {
		text = fmt.Appendf(text, "image %q %q %q\n", image.URL, image.File, image.SHA256)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// resources returns every place where a config has contents.
func resources(config *types.Config) []*types.Resource {
	all := []*types.Resource{&config.Ignition.Config.Replace}
	addAll := func(list []types.Resource) {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	addAll(config.Ignition.Config.Merge)
	addAll(config.Ignition.Security.TLS.CertificateAuthorities)
	for i, file := range config.Storage.Files {
		all = append(all, &config.Storage.Files[i].Contents)
		addAll(file.Append)
	}
	for i := range config.Storage.Luks {
		all = append(all, &config.Storage.Luks[i].KeyFile)
	}
	return all
}

// sealedIgnition returns the job's config as it would be without the age keys.
func (j *job) sealedIgnition(d *rules.Decision, rendered []byte) []byte {
	if j.sealedTwin == nil || !j.usedSecret {
		return rendered
	}
	if sealed, _ := j.sealedTwin.Render(d); sealed != nil {
		return sealed.Ignition
	}
	return nil
}
