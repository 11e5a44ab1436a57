// Package systemd holds the units that pull and run piezo on a live system.
// They are the same on all boot media: whatever a user chooses reaches them
// through files under /etc/piezo, never through a unit's text.
package systemd

import _ "embed"

var (
	// Agent is piezo.service, which runs "piezo install --wait" in a container.
	//go:embed piezo.service
	Agent string

	// Pull is piezo-pull.service, which pulls that container's image.
	//go:embed piezo-pull.service
	Pull string

	// Script is /etc/piezo/live.sh, which both units call.
	//go:embed live.sh
	Script string
)
