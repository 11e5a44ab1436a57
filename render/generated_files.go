package render

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/rules"
)

// The files that piezo itself adds to a config.
const (
	hostnameFile = "/etc/hostname"
	receiptFile  = "/etc/piezo/receipt.json"
	featureFile  = "/etc/kubernetes/node-feature-discovery/features.d/piezo"
	labelsDropin = "20-piezo-labels.conf"
)

// generatedFrom says what piezo makes a file from, for messages.
func generatedFrom(name string) string {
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

func (j *job) generatedFiles(d *rules.Decision, fragments []*fragment, joinsCluster bool) *fragment {
	f := &fragment{kind: generatedKind}
	add := func(path, text string) {
		f.config.Storage.Files = append(f.config.Storage.Files, generatedFile(path, text, 0o644))
	}
	if d.Hostname != "" && !writesHostname(fragments, d.Hostname) {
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

func generatedFile(path, text string, mode int) types.File {
	return types.File{
		Node:          types.Node{Path: path, Overwrite: new(true)},
		FileEmbedded1: types.FileEmbedded1{Mode: &mode, Contents: types.Resource{Source: ignition.DataURL(text), Compression: new("")}},
	}
}

// writesHostname reports whether the inputs already write /etc/hostname, with exactly this name.
func writesHostname(fragments []*fragment, hostname string) bool {
	written := false
	for _, f := range fragments {
		for _, file := range f.config.Storage.Files {
			if file.Path != hostnameFile {
				continue
			}
			if data, _, _ := ignition.Contents(file.Contents); strings.TrimSpace(string(data)) != hostname || len(file.Append) > 0 {
				return false
			}
			written = true
		}
	}
	return written
}

var (
	labelSyntax = regexp.MustCompile(`^[\w./-]+=[\w.-]*$`)
	// A kubelet does not start with a label in a reserved domain, except for those in kubeletLabel.
	reservedLabel = regexp.MustCompile(`^([^/]*\.)?(kubernetes|k8s)\.io/`)
	kubeletLabel  = regexp.MustCompile(`^([^/]*\.)?(kubelet|node)\.kubernetes\.io/|^topology\.kubernetes\.io/(zone|region)$|^kubernetes\.io/(hostname|os|arch)$`)
)

// labels returns each label as key=value, and separately those that a kubelet is allowed to set.
func (j *job) labels(d *rules.Decision, joinsCluster bool) (all, kubelet []string) {
	for _, key := range slices.Sorted(maps.Keys(d.Labels)) {
		label := key + "=" + d.Labels[key]
		all = append(all, label)
		switch {
		case !labelSyntax.MatchString(label):
			j.fail(d.Row, "%q is not a Kubernetes label; use letters, digits, dots, dashes and underscores", label)
		case !joinsCluster:
		case strings.Contains(key, ".io/") && reservedLabel.MatchString(key) && !kubeletLabel.MatchString(key):
			j.problems.Add(problem.Advice, problem.Pos{}, "Kubernetes does not allow a kubelet to set the label %s, so piezo leaves it out of the kubelet's drop-in; set it with oc label", key)
		default:
			kubelet = append(kubelet, label)
		}
	}
	return all, kubelet
}
