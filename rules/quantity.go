package rules

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A span is the numbers that a comparison accepts.
type span struct {
	low, high float64 // both included
	outside   bool    // for !=
	bare      bool    // a number alone, with no operator
}

func (s span) has(n float64) bool { return (s.low <= n && n <= s.high) != s.outside }

var operator = regexp.MustCompile(`^(>=|<=|==|!=|>|<|=)\s*`)

// parseSpan reads `4`, `>= 4` or `2..4`, and each number with amount.
func parseSpan(typed string, amount func(string) (float64, error)) (span, error) {
	typed = strings.Join(strings.Fields(typed), " ")
	if from, to, ok := strings.Cut(typed, ".."); ok {
		low, err := amount(from)
		if err != nil {
			return span{}, err
		}
		high, err := amount(to)
		if err == nil && low > high {
			err = fmt.Errorf("the range %s runs backwards; put the smaller end first", quote(typed))
		}
		return span{low: low, high: high}, err
	}
	op := operator.FindString(typed)
	n, err := amount(typed[len(op):])
	inf := math.Inf(1)
	switch op = strings.TrimSpace(op); op {
	case ">=":
		return span{low: n, high: inf}, err
	case ">":
		return span{low: math.Nextafter(n, inf), high: inf}, err
	case "<=":
		return span{low: -inf, high: n}, err
	case "<":
		return span{low: -inf, high: math.Nextafter(n, -inf)}, err
	}
	return span{low: n, high: n, outside: op == "!=", bare: op == ""}, err
}

var amountPattern = regexp.MustCompile(`^\s*(\d{1,18}(?:\.\d{1,18})?)\s*([A-Za-z/]*)\s*$`)

func splitAmount(typed string) (n float64, unit string, ok bool) {
	parts := amountPattern.FindStringSubmatch(typed)
	if parts == nil {
		return 0, "", false
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	return n, strings.ToLower(parts[2]), err == nil
}

func parseNumber(typed string) (float64, error) {
	n, unit, ok := splitAmount(typed)
	if !ok || unit != "" {
		return 0, fmt.Errorf(`%s is no number; write 4, ">= 4" or 2..4`, quote(typed))
	}
	return n, nil
}

// The units are listed here because go-humanize takes "1,92TB" for 192 TB and "G" for GB.
var sizeUnits = map[string]float64{
	"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
}

func parseSize(typed string) (float64, error) {
	n, unit, ok := splitAmount(typed)
	switch {
	case !ok:
		return 0, fmt.Errorf(`%s is no size; write 960GB, 1.92TB, ">= 128GiB" or 1TB..4TB`, quote(typed))
	case unit == "":
		return 0, fmt.Errorf("the size %s needs a unit, such as GB (10^9 bytes) or GiB (2^30)", quote(typed))
	case sizeUnits[unit] == 0:
		return 0, fmt.Errorf("the size %s has an unclear unit; use MB, GB, TB (powers of 1000) or MiB, GiB, TiB (of 1024)", quote(typed))
	}
	return math.Round(n * sizeUnits[unit]), nil
}

var speedUnit = regexp.MustCompile(`^(?:([mg])(?:b|be|bps|b/s|bit|bit/s)?)?$`)

// parseSpeed returns Mbit/s.
func parseSpeed(typed string) (float64, error) {
	n, unit, ok := splitAmount(typed)
	parts := speedUnit.FindStringSubmatch(unit)
	if !ok || parts == nil {
		return 0, fmt.Errorf(`%s is no speed; write 25G, 100M, or 1000 for Mbit/s`, quote(typed))
	}
	if parts[1] == "g" {
		n *= 1000
	}
	return math.Round(n), nil
}

// parseAmount reads a var that is compared as a number.
func parseAmount(typed string) (float64, error) {
	if n, err := parseSize(typed); err == nil {
		return n, nil
	}
	return parseNumber(typed)
}

// showSize gives both units, since a "240 GB" disk is no 240 GiB.
func showSize(bytes uint64) string {
	if bytes < 1000 {
		return humanize.Bytes(bytes)
	}
	return fmt.Sprintf("%s (%s)", humanize.BytesN(bytes, 4), humanize.IBytesN(bytes, 4))
}

func showSpeed(mbits float64) string {
	if mbits >= 1000 {
		return fmt.Sprintf("%gG", mbits/1000)
	}
	return fmt.Sprintf("%gM", mbits)
}

// A count is how many disks, ports or devices are wanted.
type count struct {
	span
	typed string
}

func (count) parse(s string) (count, error) {
	sp, err := parseSpan(s, func(typed string) (float64, error) {
		n, err := parseNumber(typed)
		if n != math.Trunc(n) {
			err = fmt.Errorf("a count is a whole number, not %s", quote(typed))
		}
		return n, err
	})
	return count{sp, strings.TrimSpace(s)}, err
}

// A roleCount is a count that a role can fill.
type roleCount struct{ count }

var exactlyOne = roleCount{count{span{low: 1, high: 1, bare: true}, "1"}}

func (roleCount) parse(s string) (roleCount, error) {
	c, err := count{}.parse(s)
	if err == nil && (c.outside || c.high < 1) {
		err = fmt.Errorf(`a role cannot take %s; write 1, 2, ">= 8" or 2..4`, quote(s))
	}
	return roleCount{c}, err
}

// single reports whether templates see the role as one object.
func (c roleCount) single() bool { return c.low == 1 && c.high == 1 }
