package render

import (
	"errors"
	"regexp"
	"strings"

	"example.com/piezo/internal/text/expand"
)

var plainWord = regexp.MustCompile(`^[\w./:+,@=#-]*$`)

// escapeUnit escapes the values that come from the hardware, so that systemd reads them
// as plain text. Other values come from the fleet, and may use quotes and specifiers.
func escapeUnit(parts []expand.Part) error {
	var line unitLine
	for i := range parts {
		p := &parts[i]
		if p.Value != nil && p.Value.Origin&expand.Hardware != 0 {
			var err error
			if p.Text, err = line.escape(p.Text); err != nil {
				return err
			}
		}
		// A backslash at the end of a line would join it with the next line.
		if p.Value != nil && strings.HasSuffix(p.Text, `\`) && i+1 < len(parts) && strings.HasPrefix(parts[i+1].Text, "\n") {
			p.Text += " "
		}
		line.read(p.Text)
	}
	return nil
}

// A unitLine follows systemd's parser through the current line.
type unitLine struct {
	key      []byte
	inValue  bool
	quote    byte
	escaping bool
}

func (l *unitLine) read(text string) {
	for _, c := range []byte(text) {
		switch {
		case l.escaping:
			l.escaping = false
		case c == '\\':
			l.escaping = true
		case c == '\n':
			*l = unitLine{key: l.key[:0]}
		case !l.inValue && c == '=':
			l.inValue = true
		case !l.inValue:
			l.key = append(l.key, c)
		case c == l.quote:
			l.quote = 0
		case l.quote == 0 && (c == '"' || c == '\''):
			l.quote = c
		}
	}
}

func (l *unitLine) escape(text string) (string, error) {
	key := strings.TrimSpace(string(l.key))
	switch {
	case strings.ContainsAny(text, "\r\n"):
		return "", errors.New("a value from the hardware contains a line break, which is not allowed in a unit; use range, or put it in a file")
	case strings.HasPrefix(key, "#"), strings.HasPrefix(key, ";"):
		return text, nil
	case !l.inValue && (!plainWord.MatchString(text) || strings.ContainsAny(text, "=#")):
		return "", errors.New("a value from the hardware cannot start a line of a unit; put it after a setting's =")
	case plainWord.MatchString(text):
		return text, nil
	}
	text = strings.ReplaceAll(text, "%", "%%")
	if strings.HasPrefix(key, "Exec") {
		text = strings.ReplaceAll(text, "$", "$$")
	} else if key != "Environment" {
		return text, nil
	}
	// These settings are lists of words.
	text = strings.ReplaceAll(text, `\`, `\\`)
	if l.quote == '\'' {
		return strings.ReplaceAll(text, `'`, `\'`), nil
	}
	if text = strings.ReplaceAll(text, `"`, `\"`); l.quote == 0 {
		text = `"` + text + `"`
	}
	return text, nil
}
