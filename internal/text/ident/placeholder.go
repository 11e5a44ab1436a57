package ident

import (
	"slices"
	"strings"
)

// placeholders are what firmware reports for a field that was never filled in, in lower case.
var placeholders = []string{
	"", "-", "n/a", "na", "none", "(none)", "null", "(null)", "unknown", "invalid", "empty", "oem", "o.e.m.",
	"default string", "not specified", "not applicable", "not available", "not present", "not settable", "not set",
	"unspecified", "undefined", "no asset tag", "no asset information", "asset tag", "chassis asset tag",
	"system serial number", "systemserialnumb", "chassis serial number", "base board serial number", "serial number",
	"unspecified system serial number", "unspecified base board serial number", "unspecified chassis serial number",
	"pca number.acc", "oem serial",
	"system manufacturer", "system product name", "system name", "system version", "system sku", "sku", "all series",
	"03000200-0400-0500-0006-000700080009", "00020003-0004-0005-0006-000700080009",
	"12345678-1234-5678-90ab-cddeefaabbcc", "78563412-3412-7856-90ab-cddeefaabbcc",
	"01010101-0101-0101-0101-010101010101",
}

// Placeholder reports whether a serial, UUID or other id is filler that
// identifies nothing, such as "To Be Filled By O.E.M." or a run of zeros.
func Placeholder(text string) bool {
	if text = foldWords(text); isFillerWord(text) {
		return true
	}
	for _, prefix := range []string{"sys-", "mb-", "sn-", "asset-"} {
		text = strings.TrimPrefix(text, prefix)
	}
	if len(text) >= 5 && (strings.HasPrefix("1234567890", text) || text == "0123456789") {
		return true
	}
	for _, run := range []string{"0- ", "x- ", "."} {
		if strings.Trim(text, run) == "" {
			return true
		}
	}
	// A single 1 can be a real number that someone assigned.
	return len(text) > 1 && strings.Trim(text, "1- ") == "" || len(text) >= 4 && strings.Trim(text, "f- ") == ""
}

func foldWords(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToLower(text), "_", " "))
}

// PlaceholderName reports whether a vendor or product name is filler. Unlike
// [Placeholder] it accepts any digits, since a model may be called 1111.
func PlaceholderName(text string) bool { return isFillerWord(foldWords(text)) }

func isFillerWord(folded string) bool {
	return slices.Contains(placeholders, folded) || strings.HasPrefix(folded, "to be filled")
}

// PlaceholderWWN reports whether a WWN is a header followed by filler, as cheap
// disks and USB bridges report.
func PlaceholderWWN(wwn string) bool {
	digits := wwn
	for _, prefix := range []string{"0x", "eui.", "naa.", "uuid."} {
		digits = strings.TrimPrefix(digits, prefix)
	}
	if Placeholder(digits) {
		return true
	}
	return len(digits) >= 16 && (strings.Trim(digits[2:len(digits)-1], "0") == "" && digits[len(digits)-1] <= '1')
}
