package check

import (
	"example.com/piezo/install"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// loginWarnings warns about a machine that would be installed without any way to log in.
// That may be intended, so only check says it, and not every plan.
func loginWarnings(plan *install.Plan) problem.List {
	if plan.Action != rules.Install || plan.Config.FirstBoot.AllowsLogin() {
		return nil
	}
	var pos problem.Pos
	if templates := plan.Decision.Templates; len(templates) > 0 {
		pos.File = templates[0].Name
	}
	return problem.List{problem.New(problem.Advice, pos,
		"nobody can log in to the installed machine, because its config has no SSH key or password; add ssh_authorized_keys for the user core in a template")}
}
