package agent

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/mitchellh/go-wordwrap"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
)

// notify shows a message once on the console, and keeps it on the login screen.
func (a *Agent) notify(headline string, reason error) {
	if text := notice(headline, a.facts, reason); text != a.lastNotice {
		a.Notice(text)
		a.setNotice(text)
	}
}

func (a *Agent) setNotice(text string) {
	a.lastNotice = text
	if err := a.Host.setIssue(text); err != nil {
		a.Log.Warn().Msgf("cannot change the login screen: %v", err)
	}
}

// notice lists the machine's IDs and the reasons, and fits on one screen.
func notice(headline string, facts *inspect.Facts, reason error) string {
	const maxReasons, margin = 3, "\n          "
	var b strings.Builder
	row := func(name, value string) {
		if value != "" {
			value = wordwrap.WrapString(strings.Map(printable, value), 69)
			fmt.Fprintf(&b, "  %-8s%s\n", name, strings.ReplaceAll(value, "\n", margin))
		}
	}
	fmt.Fprintf(&b, "piezo: %s\n", headline)
	if facts != nil {
		row("serial", cmp.Or(facts.Serial(), "(none)"))
		row("uuid", facts.System.UUID)
		row("mac", strings.Join(facts.MACs(), " "))
	}
	list, ok := errors.AsType[problem.List](reason)
	if !ok {
		row("reason", reason.Error())
	}
	if script, ok := errors.AsType[scriptError](reason); ok {
		for _, line := range script.output {
			row("output", line)
		}
	}
	list = list.Errors()
	for _, p := range list[:min(len(list), maxReasons)] {
		row("reason", p.Error())
	}
	if more := len(list) - maxReasons; more > 0 {
		row("", fmt.Sprintf("and %d more; the plan on the console lists them all, and they appear here when these are fixed", more))
	}
	return b.String()
}

// printable keeps a server's message from sending commands to a terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
