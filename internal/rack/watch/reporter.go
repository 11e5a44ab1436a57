package watch

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

const (
	spacing   = 500 * time.Millisecond // between two reports
	retry     = 5 * time.Second
	heartbeat = 30 * time.Second
	lastCall  = 2 * time.Second
)

// A Reporter sends a machine's latest state in the background. Its methods
// return at once whatever the server does, and do nothing on a nil Reporter.
type Reporter struct {
	url, token string
	client     http.Client
	changed    chan struct{}
	closing    context.Context
	beginClose context.CancelFunc
	abort      context.CancelFunc
	done       chan struct{}

	mu     sync.Mutex
	report report
	err    error
}

// NewReporter returns nil if url is empty.
func NewReporter(url, token string, client *http.Client) *Reporter {
	if url == "" {
		return nil
	}
	r := &Reporter{
		url: strings.TrimRight(url, "/") + reportPath, token: token, client: *client,
		changed: make(chan struct{}, 1), done: make(chan struct{}),
		report: report{ID: hashID(rand.Text()), status: status{State: starting}},
	}
	// The token is for this server alone.
	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	r.closing, r.beginClose = context.WithCancel(context.Background())
	ctx, abort := context.WithCancel(context.Background())
	r.abort = abort
	go r.run(ctx)
	return r
}

// Facts says which machine this is. Until then, only a failure is sent.
func (r *Reporter) Facts(facts *inspect.Facts) {
	r.update(func(to *report) {
		if to.Facts = facts; facts != nil && machineID(facts) != "" {
			to.ID = machineID(facts)
		}
	})
}

// Plan reports a plan, and its text as the console shows it. The config is never sent.
func (r *Reporter) Plan(p *install.Plan, text string) {
	r.update(func(to *report) {
		d := p.Decision
		to.status = status{State: installing, Hostname: d.Hostname, Fleet: d.Fleet.Name, Commit: d.Fleet.Commit}
		to.Plan, to.Table = scrub(text, 256<<10), nil
		switch code := problem.Kind(p.Problems.ExitCode()); {
		case code == problem.Unknown:
			to.State = unknown
			if names, delimiter := d.Fleet.Columns(); names != nil && d.Row.File == "" {
				to.Table = &table{Columns: names, Delimiter: string(delimiter)}
			}
		case code == problem.Failed:
			to.State = failed
		case code != 0:
			to.State = refused
		case d.Action == rules.Keep:
			to.State = kept
		}
		for _, reason := range p.Problems {
			if to.Message == "" && (!reason.Warning || to.State == kept) {
				to.Message = scrub(reason.Error(), 4<<10)
			}
		}
	})
}

// Progress reports a stage. A percent outside 1 to 100 draws no bar.
func (r *Reporter) Progress(stage string, percent int) {
	r.update(func(to *report) { to.Stage, to.Percent = scrub(stage, 200), percent })
}

// Done reports that the plan was carried out.
func (r *Reporter) Done() {
	r.update(func(to *report) {
		if to.Stage, to.Percent = "", 0; to.State != kept {
			to.State, to.Message = installed, ""
		}
	})
}

// Fail reports why the machine stopped.
func (r *Reporter) Fail(err error) {
	if err != nil {
		r.update(func(to *report) { to.State, to.Message = failed, scrub(err.Error(), 4<<10) })
	}
}

// Err returns why the last report did not arrive, for the log.
func (r *Reporter) Err() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close gives the last report two seconds to arrive.
func (r *Reporter) Close() {
	if r == nil {
		return
	}
	r.beginClose()
	select {
	case <-r.done:
	case <-time.After(lastCall):
	}
	r.abort()
}

func (r *Reporter) update(change func(*report)) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.report)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *Reporter) run(ctx context.Context) {
	defer close(r.done)
	for wait, closed := heartbeat, false; !closed; {
		select {
		case <-r.changed:
		case <-time.After(wait/2 + mathrand.N(wait)):
		case <-r.closing.Done():
		}
		closed = r.closing.Err() != nil
		err := r.send(ctx)
		r.mu.Lock()
		r.err = err
		r.mu.Unlock()
		if wait = heartbeat; err != nil {
			wait = retry
		}
		select {
		case <-time.After(spacing):
		case <-r.closing.Done():
		}
	}
}

func (r *Reporter) send(ctx context.Context) error {
	r.mu.Lock()
	latest := r.report
	r.mu.Unlock()
	if latest.Facts == nil && latest.State != failed {
		return nil
	}
	body, err := json.Marshal(latest)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("piezo watch answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

var (
	urlUser  = regexp.MustCompile(`(https?://)[^/\s]*@`)
	urlQuery = regexp.MustCompile(`(https?://[^\s?]*)\?[^\s"']*`)
)

// scrub drops what may be a credential in a URL, such as an OS image's.
func scrub(text string, limit int) string {
	return clip(urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "$1"), "$1"), limit)
}
