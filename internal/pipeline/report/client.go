package report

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
	"example.com/piezo/internal/clock"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

const (
	minInterval       = 500 * time.Millisecond // between two reports
	retryInterval     = 5 * time.Second
	heartbeatInterval = 30 * time.Second
	closeTimeout      = 2 * time.Second
)

// A Client sends a machine's latest state in the background. Its methods
// return at once whatever the server does, and do nothing on a nil Client.
type Client struct {
	url, token string
	http       http.Client
	changed    chan struct{}
	closing    context.Context
	beginClose context.CancelFunc
	abort      context.CancelFunc
	done       chan struct{}

	mu     sync.Mutex
	report Report
	err    error
}

// NewClient returns nil if url is empty.
func NewClient(url, token string, client *http.Client) *Client {
	if url == "" {
		return nil
	}
	c := &Client{
		url: strings.TrimRight(url, "/"), token: token, http: *client,
		changed: make(chan struct{}, 1), done: make(chan struct{}),
		report: Report{ID: hashID(rand.Text()), Status: Status{State: Starting}},
	}
	// A redirect must not carry the token to another server.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.closing, c.beginClose = context.WithCancel(context.Background())
	ctx, abort := context.WithCancel(context.Background())
	c.abort = abort
	go c.run(ctx)
	return c
}

// Facts says which machine this is. Until then, only a failure is sent.
func (c *Client) Facts(facts *inspect.Facts) {
	c.update(func(to *Report) {
		// The ID must not change once it is in a confirmation.
		if to.Facts = facts; facts != nil && MachineID(facts) != "" && !to.Confirm {
			to.ID = MachineID(facts)
		}
	})
}

// Plan reports a plan, and its text as the console shows it. The config is never sent.
func (c *Client) Plan(p *install.Plan, text string) {
	c.update(func(to *Report) {
		d := p.Decision
		to.Status = Status{State: Installing, Hostname: d.Hostname, Fleet: d.Fleet.Name, Commit: d.Fleet.Commit}
		to.Plan, to.Table, to.Reboots = redact(text, MaxPlan), nil, false
		switch code := problem.Kind(p.Problems.ExitCode()); {
		case code == problem.Unknown:
			to.State = Unknown
			if names, delimiter := d.Fleet.Columns(); names != nil && d.Row.File == "" {
				to.Table = &Table{Columns: names, Delimiter: string(delimiter)}
			}
		case code == problem.Failed:
			to.State = Failed
		case code != 0:
			to.State = Refused
		case len(p.RetireRefused) > 0:
			to.State, to.Message = Refused, redact("it is kept, because retiring it is refused: "+p.RetireRefused[0].Error(), 4<<10)
		case d.Action == rules.Keep:
			to.State = Kept
		case d.Action == rules.Retire:
			to.State = Retiring
		}
		for _, reason := range p.Problems {
			if to.Message == "" && (!reason.Warning || to.State == Kept) {
				to.Message = redact(reason.Error(), 4<<10)
			}
		}
	})
}

// Progress reports a stage. A percent outside 1 to 100 shows no progress bar.
func (c *Client) Progress(stage string, percent int) {
	c.update(func(to *Report) { to.Stage, to.Percent = redact(stage, 200), percent })
}

// Done reports that the plan was carried out.
func (c *Client) Done() {
	c.update(func(to *Report) {
		switch to.Stage, to.Percent = "", 0; to.State {
		case Kept, Refused:
		case Retiring:
			to.State = Retired
		default:
			to.State, to.Message = Installed, ""
		}
	})
}

// Erasures reports what a retirement did to each disk.
func (c *Client) Erasures(erasures []install.Erasure) {
	c.update(func(to *Report) { to.Erasures = erasures })
}

// Fail reports why the machine stopped.
func (c *Client) Fail(err error) {
	if err != nil {
		c.update(func(to *Report) { to.State, to.Message = Failed, redact(err.Error(), 4<<10) })
	}
}

// Err returns why the last report did not arrive, for the log.
func (c *Client) Err() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Close gives the last report two seconds to arrive.
func (c *Client) Close() {
	if c == nil {
		return
	}
	c.beginClose()
	select {
	case <-c.done:
	case <-time.After(closeTimeout):
	}
	c.abort()
}

func (c *Client) update(change func(*Report)) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.report)
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *Client) run(ctx context.Context) {
	defer close(c.done)
	for wait, closed := heartbeatInterval, false; !closed; {
		select {
		case <-c.changed:
		case <-time.After(wait/2 + mathrand.N(wait)):
		case <-c.closing.Done():
		}
		closed = c.closing.Err() != nil
		err := c.send(ctx)
		c.mu.Lock()
		c.err = err
		c.mu.Unlock()
		if wait = heartbeatInterval; err != nil {
			wait = retryInterval
		}
		_ = clock.Sleep(c.closing, minInterval) // the last report does not wait
	}
}

func (c *Client) send(ctx context.Context) error {
	c.mu.Lock()
	latest := c.report
	c.mu.Unlock()
	if latest.Facts == nil && latest.State != Failed {
		return nil
	}
	body, err := json.Marshal(latest)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+Path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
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

// redact drops what may be a credential in a URL, such as an OS image's.
func redact(text string, limit int) string {
	return Truncate(urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "$1"), "$1"), limit)
}
