package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
)

// A description is all that an install would make of a machine, as named pieces
// of text. It has no kernel names, which change with nothing else changing.
type description map[string]string

func (d description) line(item, format string, args ...any) {
	d[item] += hideInURLs(fmt.Sprintf(format, args...)) + "\n"
}

func describe(plan *install.Plan) description {
	d, decision := description{}, plan.Decision
	if decision.Hostname != "" {
		d.line("hostname", "%s", decision.Hostname)
	}
	for name, role := range decision.Disks {
		for _, disk := range role.Disks {
			d.line("disk role "+name, "%s (%s)", diskID(disk), explain.DiskKind(disk))
		}
		d.line("disk role "+name, "erase: %s", role.Erase)
	}
	for name, role := range decision.NICs {
		for _, nic := range role.NICs {
			d.line("port role "+name, "%s", cmp.Or(nic.MAC, nic.PCI, nic.Name))
		}
	}

	settings := decision.Settings
	d.line("install.generation", "%d", settings.Generation)
	d.line("install.after", "%s", settings.After)
	if image := settings.Image; image != nil {
		d.line("install.image", "%s", cmp.Or(image.File, withoutCredentials(image.URL)))
		d.line("install.image", "sha256: %s, insecure: %t", cmp.Or(image.SHA256, "none"), image.Insecure)
	}
	for item, values := range map[string][]string{
		"install.kargs":           plan.Config.Kargs,
		"install.console":         settings.Console,
		"install.save_partitions": settings.SavePartitions,
		"install.take_over":       settings.TakeOver,
	} {
		for _, value := range values {
			d.line(item, "%s", value)
		}
	}

	for _, keyfile := range plan.Config.Network {
		d["network "+keyfile.Name] = string(keyfile.Data)
	}
	// Manifests are left out: they only repeat the config and the image.
	d.ignition("", plan.Config.Ignition)
	return d
}

func diskID(disk inspect.Disk) string {
	return cmp.Or(disk.Path, disk.WWN, disk.Serial, disk.Location, disk.Name)
}

// hidden stands for a value that must not be shown, and changes when it does.
func hidden(value string) string {
	return fmt.Sprintf("(hidden, %.4x)", sha256.Sum256([]byte(value)))
}

var (
	urlUser  = regexp.MustCompile(`://[^\s/"]+@`)
	urlQuery = regexp.MustCompile(`(://[^\s?"]*\?)([^\s"]+)`)
)

// hideUsers hides the user and password of each URL in text.
func hideUsers(text string) string {
	return urlUser.ReplaceAllStringFunc(text, func(user string) string { return "://" + hidden(user) + "@" })
}

// hideInURLs hides the query too. That suits a setting, but would blind the reader of a script.
func hideInURLs(text string) string {
	return hideUsers(urlQuery.ReplaceAllStringFunc(text, func(url string) string {
		parts := urlQuery.FindStringSubmatch(url)
		return parts[1] + hidden(parts[2])
	}))
}

// withoutCredentials hides a URL's password and query, but not that they change.
func withoutCredentials(source string) string {
	if public := explain.PublicURL(source); public != source {
		return public + " " + hidden(source)
	}
	return source
}
