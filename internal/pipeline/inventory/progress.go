package inventory

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// progress counts the machines that [Each] has been given, and has finished.
type progress struct{ done, total atomic.Int64 }

type progressKey struct{}

func progressOf(ctx context.Context) *progress {
	if p, ok := ctx.Value(progressKey{}).(*progress); ok {
		return p
	}
	return &progress{}
}

// ShowProgress keeps one line of a terminal up to date with the work that is done
// under the returned context. It stays silent for the first second and a half.
// Call stop, which erases the line, before printing anything else.
func ShowProgress(ctx context.Context, terminal io.Writer) (_ context.Context, stop func()) {
	const delay, interval = 1500 * time.Millisecond, 200 * time.Millisecond
	p, stopped := &progress{}, make(chan struct{})
	var printer sync.WaitGroup
	printer.Go(func() {
		line := ""
		for wait := delay; ; wait = interval {
			select {
			case <-time.After(wait):
				line = fmt.Sprintf("planned %d of %d machines", p.done.Load(), p.total.Load())
				_, _ = io.WriteString(terminal, "\r"+line)
			case <-stopped:
				if line != "" {
					_, _ = io.WriteString(terminal, "\r"+strings.Repeat(" ", len(line))+"\r")
				}
				return
			}
		}
	})
	return context.WithValue(ctx, progressKey{}, p), func() {
		close(stopped)
		printer.Wait()
	}
}
