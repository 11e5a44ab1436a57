package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
)

const (
	maxReport  = 2 << 20
	maxDevices = 20_000
	// maxReading is the total size of the reports that are read at one time. Others wait.
	maxReading = 4 * maxReport
)

// authorize accepts only a bearer token, because a browser that is signed in would
// send its password with any site's form.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request, token string) bool {
	ok := hasBearer(r, token)
	if !ok {
		s.log.Warn().Str("from", hostOf(r.RemoteAddr)).Msg("rejected a report because its token is wrong")
		http.Error(w, "wrong token", http.StatusUnauthorized)
	}
	return ok
}

func (s *Server) receiveReport(w http.ResponseWriter, r *http.Request) {
	if !s.authorize(w, r, s.token) {
		return
	}
	size := r.ContentLength
	if size < 0 || size > maxReport {
		size = maxReport
	}
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	defer cancel()
	err := s.reading.Acquire(ctx, size)
	// The wait does not count against the sender's time.
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(15 * time.Second))
	_ = connection.SetWriteDeadline(time.Now().Add(time.Minute))
	if err != nil {
		http.Error(w, "too many reports at once; try again", http.StatusServiceUnavailable)
		return
	}
	defer s.reading.Release(size)

	in, err := decodeReport(json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReport)))
	if errors.As(err, new(*http.MaxBytesError)) {
		http.Error(w, "the report is larger than the limit of 2 MiB", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	machine, stateChanged, err := s.store.put(in, hostOf(r.RemoteAddr), time.Now())
	s.acknowledge(w, machine, stateChanged, err)
}

func (s *Server) receiveConfirmation(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	if !report.ValidID(id) {
		http.NotFound(w, r)
	} else if s.authorize(w, r, report.BootedToken(s.token, id)) {
		machine, err := s.store.confirm(id, hostOf(r.RemoteAddr), time.Now())
		s.acknowledge(w, machine, true, err)
	}
}

func (s *Server) acknowledge(w http.ResponseWriter, m Machine, stateChanged bool, err error) {
	if err != nil {
		s.log.Error().Err(err).Msg("cannot save a report")
		http.Error(w, "cannot save the report", http.StatusInsufficientStorage)
		return
	}
	if stateChanged {
		s.log.Info().Str("serial", m.Serial).Str("hostname", m.Hostname).Str("from", m.Address).Msg(string(m.State))
	}
	w.WriteHeader(http.StatusNoContent)
}

func decodeReport(decoder *json.Decoder) (report.Report, error) {
	var in struct {
		report.Report
		Facts json.RawMessage `json:"facts"`
	}
	err := decoder.Decode(&in)
	if err == nil && (!report.ValidID(in.ID) || !in.State.Valid()) {
		err = errors.New("the report must have a valid id and a valid state")
	}
	// An empty object takes 3 bytes to send, and hundreds to hold and to save.
	if err == nil && bytes.Count(in.Facts, []byte("{"))+bytes.Count(in.Facts, []byte("null")) > maxDevices {
		err = errors.New("the facts list more than the limit of 20,000 devices")
	}
	if err == nil && in.Facts != nil {
		// Only save facts that "piezo check" can read.
		in.Report.Facts, err = inspect.Parse("facts", in.Facts)
	}
	return in.Report, err
}
