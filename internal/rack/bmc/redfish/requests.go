package redfish

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stmcginnis/gofish/common"
	"golang.org/x/sync/errgroup"

	"example.com/piezo/internal/clock"
	"example.com/piezo/internal/text/ident"
)

const (
	parallelRequests = 4 // a BMC is a small computer
	maxMembers       = 2000
	maxWait          = 5 * time.Minute // for a task, or for a machine to leave a state
)

// A refusal is an HTTP error from the BMC.
type refusal struct {
	status  int
	message string
	body    string // with the message ids and the properties that they name
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the BMC answered %d %s: %.300s", r.status, http.StatusText(r.status), r.message), ": ")
}

// readable turns gofish's errors into ones that are fit for a message.
func readable(err error) error {
	if e, ok := errors.AsType[*common.Error](err); ok && e.HTTPReturnedStatusCode != 0 {
		r := &refusal{status: e.HTTPReturnedStatusCode, body: e.Error()}
		if len(e.ExtendedInfos) > 0 {
			r.message = cmp.Or(e.ExtendedInfos[0].Message, e.ExtendedInfos[0].MessageID)
		}
		if !strings.Contains(e.Message, "<") { // not an HTML page
			r.message = cmp.Or(r.message, e.Message)
		}
		r.message = ident.Printable(r.message)
		return r
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// statusOf returns the HTTP status of a refusal, and 0 for any other error.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](readable(err)); ok {
		return r.status
	}
	return 0
}

// mentions reports whether the BMC's refusal contains one of the words.
func mentions(err error, words ...string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(r.body, word) })
}

// get reads a resource. An empty link gives the zero value.
func get[T any](s *Session, l link) (value T, err error) {
	if l.Path == "" {
		return value, nil
	}
	response, err := s.client.Get(l.path())
	if err != nil {
		return value, fmt.Errorf("reading %s: %w", l.path(), readable(err))
	}
	// One property of an unexpected type must not hide the others.
	err = json.NewDecoder(response.Body).Decode(&value)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !wrongType {
		return value, fmt.Errorf("reading %s: the answer is not JSON: %w", l.path(), err)
	}
	if r, ok := any(&value).(interface{ setOrigin(path, etag string) }); ok {
		r.setOrigin(l.path(), response.Header.Get("ETag"))
	}
	return value, nil
}

// each calls f for all items at once, and returns the results in order.
func each[T, R any](items []T, f func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = f(item)
			return err
		})
	}
	return results, group.Wait()
}

func getAll[T any](s *Session, links []link) ([]T, error) {
	return each(links, func(l link) (T, error) { return get[T](s, l) })
}

// members reads every member of a collection.
func members[T any](s *Session, collection link) ([]T, error) {
	paths, err := s.memberPaths(collection)
	if err != nil {
		return nil, err
	}
	return each(paths, func(path string) (T, error) { return get[T](s, link{path}) })
}

func (s *Session) memberPaths(collection link) (paths []string, err error) {
	for pages := 0; collection.Path != ""; pages++ {
		page, err := get[struct {
			Members []link
			Next    string `json:"Members@odata.nextLink"`
		}](s, collection)
		if err != nil {
			return nil, err
		}
		for _, member := range page.Members {
			paths = append(paths, member.path())
		}
		if len(paths)+pages > maxMembers {
			return nil, fmt.Errorf("%s has more than the limit of %d members", collection.path(), maxMembers)
		}
		collection.Path = page.Next
	}
	return paths, nil
}

// post runs an action.
func (s *Session) post(target string, payload any) error {
	return s.write(func() (*http.Response, error) { return s.client.Post(link{target}.path(), payload) })
}

// patch changes a resource. BMCs disagree about weak ETags, so it tries each form.
func (s *Session) patch(r resource, payload any) (err error) {
	for _, etag := range slices.Compact([]string{r.ETag, strings.TrimPrefix(r.ETag, "W/"), ""}) {
		headers := map[string]string{}
		if etag != "" {
			headers["If-Match"] = etag
		}
		err = s.write(func() (*http.Response, error) { return s.client.PatchWithHeaders(r.path, payload, headers) })
		if statusOf(err) != http.StatusPreconditionFailed {
			break
		}
	}
	return err
}

// write sends a change and waits for its task, if it starts one. It repeats
// the change only if the BMC says that it is not ready for it yet.
func (s *Session) write(send func() (*http.Response, error)) error {
	for deadline := time.Now().Add(maxWait); ; {
		response, err := send()
		if err == nil {
			return s.awaitTask(response, deadline)
		}
		if err = readable(err); !mentions(err, notReadyYet...) || time.Now().After(deadline) {
			return err
		}
		if err := clock.Sleep(s.transport.ctx, 3*time.Second); err != nil {
			return err
		}
	}
}

func (s *Session) awaitTask(response *http.Response, deadline time.Time) error {
	monitor := link{response.Header.Get("Location")}
	if response.StatusCode != http.StatusAccepted || monitor.Path == "" {
		return nil
	}
	for time.Now().Before(deadline) {
		err := clock.Sleep(s.transport.ctx, retryAfter(response))
		if err == nil {
			response, err = s.client.Get(monitor.path())
		}
		if err != nil {
			return readable(err)
		}
		var t task
		_ = json.NewDecoder(response.Body).Decode(&t) // a finished monitor need not return a task
		switch {
		case slices.Contains([]string{"Exception", "Killed", "Cancelled"}, t.TaskState), t.TaskStatus == "Critical":
			return fmt.Errorf("the BMC's task failed: %.300s", ident.Printable(t.lastMessage()))
		case response.StatusCode != http.StatusAccepted && cmp.Or(t.TaskState, "Completed") == "Completed":
			return nil
		}
	}
	return fmt.Errorf("the BMC's task did not finish in %v", maxWait)
}
