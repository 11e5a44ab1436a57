// Package scalar parses the single values that both rule files and machines.csv
// contain, and formats values for messages.
package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/piezo/internal/text/yamldoc"
)

// Quote formats a user's text for a message: escaped, and shortened if it is long.
func Quote(text string) string {
	if len(text) > 80 {
		return fmt.Sprintf("%.77q...", text)
	}
	return strconv.Quote(text)
}

// List joins the first few words for a message, and counts the rest.
func List(words []string) string {
	const most = 6
	if len(words) <= most {
		return strings.Join(words, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(words[:most], ", "), len(words)-most)
}

// Int parses a whole number from low to high.
func Int[T ~int](text string, low, high int) (T, error) {
	// A spreadsheet may save 2 as 2.0.
	digits := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(text), ".0"), ".00")
	n, err := strconv.Atoi(digits)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%s is not a whole number from %d to %d", Quote(text), low, high)
	}
	return T(n), nil
}

// Bool parses true or false in any usual spelling.
func Bool(text string) (bool, error) {
	if on, ok := yamldoc.Bool(text); ok {
		return on, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", Quote(text))
}

const dnsLabel = `[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?`

// DNSName matches a hostname or a domain name.
var DNSName = regexp.MustCompile(`^` + dnsLabel + `(\.` + dnsLabel + `)*$`)

// Hostname checks that a machine can have this name.
func Hostname(text string) (string, error) {
	host := strings.TrimSpace(text)
	switch first, _, _ := strings.Cut(host, "."); {
	case !DNSName.MatchString(host):
		return "", fmt.Errorf("%s is not a valid hostname; use letters and digits, with dashes or dots between them", Quote(host))
	case len(host) > 64:
		return "", fmt.Errorf("the hostname %s is longer than the kernel's limit of 64 characters; shorten it", Quote(host))
	case strings.EqualFold(first, "localhost"):
		return "", errors.New("localhost is a reserved name; choose another hostname")
	}
	return host, nil
}

// InvalidMAC is the error for text that should have been a MAC address.
func InvalidMAC(text string) error {
	if strings.Trim(text, "0123456789") == "" {
		return fmt.Errorf("%s is a number, not a MAC address: a tool has probably converted it; type it again in the form 52:54:00:12:34:56", Quote(text))
	}
	return fmt.Errorf("%s is not a MAC address; write it in the form 52:54:00:12:34:56", Quote(text))
}

// Clean removes what spreadsheets, word processors and web pages add to a
// copied value: quotes of any style, a leading =, and invisible characters.
func Clean(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.Map(func(r rune) rune {
		switch {
		case r == '`' || r == '´' || r == '"' || r == '\'':
			return -1
		case r < utf8.RuneSelf:
			return r
		case unicode.In(r, unicode.Cf, unicode.Quotation_Mark, unicode.Variation_Selector):
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return r
	}, text), "="))
}

// CutDigits returns a long number as a spreadsheet leaves it, with zeros after the 15th digit. Other text is unchanged.
func CutDigits(text string) string {
	const kept = 15
	if len(text) <= kept || strings.Trim(text, "0123456789") != "" {
		return text
	}
	return text[:kept] + strings.Repeat("0", len(text)-kept)
}

// exponentForm does not match a service tag such as 12E3456.
var exponentForm = regexp.MustCompile(`^\d([.,]\d+[eE][+]?|[eE][+])\d{1,3}$`)

// Rounded returns an error if the text is a long id that a spreadsheet has saved as 7.12033E+18.
func Rounded(text string) error {
	if text == "" || text[0] > '9' || !exponentForm.MatchString(text) {
		return nil
	}
	return fmt.Errorf("a spreadsheet has turned this into the number %s and its digits are lost; format the column as text and type it again", text)
}
