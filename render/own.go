package render

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// What piezo adds to a config.
const (
	hostnameFile = "/etc/hostname"
	receiptFile  = "/etc/piezo/receipt.json"
	featureFile  = "/etc/kubernetes/node-feature-discovery/features.d/piezo"
	labelsDropin = "20-piezo-labels.conf"
)

func ownSource(name string) string {
	switch name {
	case hostnameFile:
		return "the setting hostname"
	case receiptFile:
		return "the fleet's name and commit"
	}
	return "the setting labels"
}

// A receipt tells an installed machine where its config came from.
type receipt struct {
	Version int      `json:"version"`
	Fleet   string   `json:"fleet"`
	Commit  string   `json:"commit,omitempty"`
	Rules   []string `json:"rules"`
}

func (j *job) ownFiles(d *rules.Decision, parts []*fragment, joinsCluster bool) *fragment {
	f := &fragment{role: ownRole}
	add := func(path, text string) {
		f.config.Storage.Files = append(f.config.Storage.Files, types.File{
			Node:          types.Node{Path: path, Overwrite: new(true)},
			FileEmbedded1: types.FileEmbedded1{Mode: new(0o644), Contents: types.Resource{Source: dataURL(text), Compression: new("")}},
		})
	}
	if d.Hostname != "" && !writesHostname(parts, d.Hostname) {
		add(hostnameFile, d.Hostname+"\n")
	}
	if features, kubelet := j.labels(d, joinsCluster); len(features) > 0 {
		add(featureFile, strings.Join(features, "\n")+"\n")
		if len(kubelet) > 0 {
			text := "[Service]\nEnvironment=\"CUSTOM_KUBELET_LABELS=" + strings.Join(kubelet, ",") + "\"\n"
			f.config.Systemd.Units = []types.Unit{{Name: "kubelet.service", Dropins: []types.Dropin{{Name: labelsDropin, Contents: &text}}}}
		}
	}
	text, _ := json.Marshal(receipt{1, d.Fleet.Name, d.Fleet.Commit, append([]string{}, d.Rules...)}) // it is all strings
	add(receiptFile, string(text)+"\n")
	return f
}

// writesHostname reports whether inputs write the file, and all of them with this name.
func writesHostname(parts []*fragment, hostname string) bool {
	written := false
	for _, f := range parts {
		for _, file := range f.config.Storage.Files {
			if file.Path != hostnameFile {
				continue
			}
			if data, _, _ := contents(file.Contents); strings.TrimSpace(string(data)) != hostname || len(file.Append) > 0 {
				return false
			}
			written = true
		}
	}
	return written
}

var (
	labelSyntax = regexp.MustCompile(`^[\w./-]+=[\w.-]*$`)
	// A kubelet that is given another label in Kubernetes' own domains does not start.
	reservedLabel = regexp.MustCompile(`^([^/]*\.)?(kubernetes|k8s)\.io/`)
	kubeletLabel  = regexp.MustCompile(`^([^/]*\.)?(kubelet|node)\.kubernetes\.io/|^topology\.kubernetes\.io/(zone|region)$|^kubernetes\.io/(hostname|os|arch)$`)
)

// labels returns each label as key=value, and those that a kubelet may give itself.
func (j *job) labels(d *rules.Decision, joinsCluster bool) (all, kubelet []string) {
	for _, key := range slices.Sorted(maps.Keys(d.Labels)) {
		label := key + "=" + d.Labels[key]
		all = append(all, label)
		switch {
		case !labelSyntax.MatchString(label):
			j.fail(d.Row, "%q is not a Kubernetes label; use letters, digits, dots, dashes and underscores", label)
		case !joinsCluster:
		case strings.Contains(key, ".io/") && reservedLabel.MatchString(key) && !kubeletLabel.MatchString(key):
			j.problems.Add(problem.Advice, problem.Pos{}, "a kubelet may not give itself the label %s, so it is left out of the drop-in; set it with oc label", key)
		default:
			kubelet = append(kubelet, label)
		}
	}
	return all, kubelet
}
