package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"example.com/piezo/internal/text/problem"
)

// ask returns an error unless the operator types yes. The question ends with a line break.
func (a *app) ask(ctx context.Context, question string) error {
	_, _ = fmt.Fprint(a.stderr, question+`Type "yes" to continue: `)
	answers := make(chan string, 1)
	go func() { answers <- readLine(a.stdin) }()
	select {
	case <-ctx.Done():
	case answer := <-answers:
		if answer == "" {
			_, _ = fmt.Fprintln(a.stderr)
			return usage("cannot ask for confirmation because there is no input; nothing was written; add --yes to continue without asking")
		}
		if strings.EqualFold(strings.TrimSpace(answer), "yes") {
			return nil
		}
	}
	return problem.Failedf("not confirmed; nothing was written")
}

// readLine reads no further than the line, because the next one may answer another question.
func readLine(r io.Reader) (line string) {
	for b := make([]byte, 1); !strings.HasSuffix(line, "\n") && len(line) < 1000; line += string(b) {
		if _, err := io.ReadFull(r, b); err != nil {
			break
		}
	}
	return line
}
