// Package installer runs the live system's coreos-installer and reads its output.
// Start with [Run].
package installer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"example.com/piezo/internal/host"
)

// Program is the name of the installer.
const Program = "coreos-installer"

// Run runs the installer to its end. It cannot be cancelled: if it is killed at
// the wrong moment, it leaves a disk that boots without a config.
func Run(h *host.Host, args []string, progress func(percent int)) error {
	cmd, err := h.Command(context.Background(), Program, args...)
	if err != nil {
		return err
	}
	out, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	cmd.Stdout = cmd.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	cause := readOutput(out, progress, func(line string) { h.Log.Info().Msg(Program + ": " + line) })
	if err := cmd.Wait(); err != nil {
		return errors.New(Program + ": " + cmp.Or(cause, err.Error()))
	}
	return nil
}

var progressLine = regexp.MustCompile(`^(?:> )?Read disk .*?(?:\((\d{1,3})%\))?$`)

// readOutput passes on the installer's progress and messages, and returns its
// first error with the causes; later ones only say that the install failed.
func readOutput(out io.Reader, progress func(percent int), log func(line string)) string {
	var causes []string
	inError := false
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		for part := range bytes.SplitSeq(lines.Bytes(), []byte("\r")) {
			line := string(bytes.TrimSpace(part))
			if m := progressLine.FindStringSubmatch(line); m != nil {
				if percent, err := strconv.Atoi(m[1]); err == nil {
					progress(min(percent, 100))
				}
				continue
			}
			if line == "" || line == "Caused by:" {
				continue
			}
			log(line)
			if strings.HasPrefix(strings.ToLower(line), "error: ") && causes == nil {
				causes, inError = []string{line[len("error: "):]}, true
			} else if inError = inError && part[0] == ' '; inError {
				causes = append(causes, line)
			}
		}
	}
	_, _ = io.Copy(io.Discard, out) // after an overlong line, so that the installer never blocks
	return strings.Join(causes, ": ")
}
