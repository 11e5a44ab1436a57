package inventory

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsOnlyForSlowWork(t *testing.T) {
	show := func(durations ...time.Duration) string {
		var terminal strings.Builder
		synctest.Test(t, func(t *testing.T) { // on a simulated clock
			ctx, stop := ShowProgress(t.Context(), &terminal)
			defer stop()
			if _, err := Map(ctx, durations, func(d time.Duration) bool { time.Sleep(d); return true }); err != nil {
				t.Error(err)
			}
		})
		return terminal.String()
	}
	if got := show(0, time.Second); got != "" {
		t.Errorf("quick work shows %q", got)
	}
	const line = "planned 2 of 3 machines"
	if got, want := show(0, 0, 1600*time.Millisecond), "\r"+line+"\r"+strings.Repeat(" ", len(line))+"\r"; got != want {
		t.Errorf("slow work shows %q, want %q", got, want)
	}
}
