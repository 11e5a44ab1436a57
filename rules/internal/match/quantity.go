package match

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/rules/internal/scalar"
)

// An interval is the numbers that a comparison accepts.
type interval struct {
	Min, Max float64 // both included
	negated  bool    // for !=
	bare     bool    // a number alone, with no operator
}

func (s interval) has(n float64) bool { return (s.Min <= n && n <= s.Max) != s.negated }

var operator = regexp.MustCompile(`^(>=|<=|==|!=|>|<|=)\s*`)

// parseInterval reads `4`, `>= 4` or `2..4`, and each number with amount.
func parseInterval(text string, amount func(string) (float64, error)) (interval, error) {
	text = strings.Join(strings.Fields(text), " ")
	if from, to, ok := strings.Cut(text, ".."); ok {
		low, err := amount(from)
		if err != nil {
			return interval{}, err
		}
		high, err := amount(to)
		if err == nil && low > high {
			err = fmt.Errorf("the range %s runs backwards; put the smaller end first", scalar.Quote(text))
		}
		return interval{Min: low, Max: high}, err
	}
	op := operator.FindString(text)
	n, err := amount(text[len(op):])
	inf := math.Inf(1)
	switch op = strings.TrimSpace(op); op {
	case ">=":
		return interval{Min: n, Max: inf}, err
	case ">":
		return interval{Min: math.Nextafter(n, inf), Max: inf}, err
	case "<=":
		return interval{Min: -inf, Max: n}, err
	case "<":
		return interval{Min: -inf, Max: math.Nextafter(n, -inf)}, err
	}
	return interval{Min: n, Max: n, negated: op == "!=", bare: op == ""}, err
}

var amountPattern = regexp.MustCompile(`^\s*(\d{1,18}(?:\.\d{1,18})?)\s*([A-Za-z/]*)\s*$`)

func splitAmount(text string) (n float64, unit string, ok bool) {
	parts := amountPattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, "", false
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	return n, strings.ToLower(parts[2]), err == nil
}

func parseNumber(text string) (float64, error) {
	n, unit, ok := splitAmount(text)
	if !ok || unit != "" {
		return 0, fmt.Errorf(`%s is not a number; write 4, ">= 4" or 2..4`, scalar.Quote(text))
	}
	return n, nil
}

// The units are listed here because go-humanize takes "1,92TB" for 192 TB and "G" for GB.
var sizeUnits = map[string]float64{
	"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
}

func parseSize(text string) (float64, error) {
	n, unit, ok := splitAmount(text)
	switch {
	case !ok:
		return 0, fmt.Errorf(`%s is not a size; write 960GB, 1.92TB, ">= 128GiB" or 1TB..4TB`, scalar.Quote(text))
	case unit == "":
		return 0, fmt.Errorf("the size %s needs a unit, such as GB (10^9 bytes) or GiB (2^30)", scalar.Quote(text))
	case sizeUnits[unit] == 0:
		return 0, fmt.Errorf("the size %s has an unknown or ambiguous unit; use MB, GB, TB (powers of 1000) or MiB, GiB, TiB (of 1024)", scalar.Quote(text))
	}
	return math.Round(n * sizeUnits[unit]), nil
}

var speedUnit = regexp.MustCompile(`^(?:([mg])(?:b|be|bps|b/s|bit|bit/s)?)?$`)

// parseSpeed returns Mbit/s.
func parseSpeed(text string) (float64, error) {
	n, unit, ok := splitAmount(text)
	parts := speedUnit.FindStringSubmatch(unit)
	if !ok || parts == nil {
		return 0, fmt.Errorf(`%s is not a speed; write 25G, 100M, or 1000 for Mbit/s`, scalar.Quote(text))
	}
	if parts[1] == "g" {
		n *= 1000
	}
	return math.Round(n), nil
}

// parseAmount reads a var that is compared as a number.
func parseAmount(text string) (float64, error) {
	if n, err := parseSize(text); err == nil {
		return n, nil
	}
	return parseNumber(text)
}

// formatSize gives both units, since a "240 GB" disk does not have 240 GiB.
func formatSize(bytes uint64) string {
	if bytes < 1000 {
		return humanize.Bytes(bytes)
	}
	return fmt.Sprintf("%s (%s)", humanize.BytesN(bytes, 4), humanize.IBytesN(bytes, 4))
}

func formatSpeed(mbits float64) string {
	if mbits >= 1000 {
		return fmt.Sprintf("%gG", mbits/1000)
	}
	return fmt.Sprintf("%gM", mbits)
}

// A Count is how many disks, ports or devices are wanted.
type Count struct {
	interval
	Text string // as it was written
}

// ParseCount parses a count such as 2, ">= 8" or 2..4.
func ParseCount(s string) (Count, error) {
	sp, err := parseInterval(s, func(text string) (float64, error) {
		n, err := parseNumber(text)
		if n != math.Trunc(n) {
			err = fmt.Errorf("a count is a whole number, not %s", scalar.Quote(text))
		}
		return n, err
	})
	return Count{sp, strings.TrimSpace(s)}, err
}

// IsRange reports whether the count allows every number from Min to Max, which "!= 2" does not.
func (c Count) IsRange() bool { return !c.negated }
