// Package ignspec parses an Ignition config of any spec into the newest types that the
// Ignition library has. See [Parse].
package ignspec

import (
	"slices"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/ignition/v2/config/validate"
	"github.com/coreos/vcontext/report"
)

// Newest is one version ahead of the Ignition and Butane libraries. It has the same fields
// as 3.5.0, and differs only in that it applies the setuid, setgid and sticky bits of a mode.
const Newest = "3.6.0"

// AsNewest removes the warnings that 3.5.0 gives and [Newest] does not.
func AsNewest(r report.Report) report.Report {
	r.Entries = slices.DeleteFunc(r.Entries, func(e report.Entry) bool { return e.Message == ignerrors.ErrModeSpecialBits.Error() })
	return r
}

// Parse parses and validates a config that declares this version.
func Parse(data []byte, version string) (config types.Config, r report.Report, err error) {
	if version != Newest {
		return v3_5.ParseCompatibleVersion(data)
	}
	if r, err = util.HandleParseErrors(data, &config); err != nil {
		return config, r, err
	}
	config.Ignition.Version = types.MaxVersion.String()
	if r = AsNewest(validate.ValidateWithContext(config, data)); r.IsFatal() {
		err = ignerrors.ErrInvalid
	}
	return config, r, err
}
