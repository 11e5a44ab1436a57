package problem

import "testing"

// Counted in bytes, a word in wide letters would be long enough to resemble any other.
func TestSuggestCountsLetters(t *testing.T) {
	if got := Suggest("ｒｅｆｕｓｅ", []string{"allow", "refuse"}); got != "use one of allow, refuse" {
		t.Error(got)
	}
}
