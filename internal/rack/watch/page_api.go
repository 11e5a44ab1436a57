package watch

import (
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"time"

	"example.com/piezo/inspect"
)

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	since, _ := strconv.Atoi(r.FormValue("since"))
	s.respond(w, r, s.store.list(r.FormValue("epoch"), since, time.Now()), nil)
}

func (s *Server) detail(w http.ResponseWriter, r *http.Request) {
	found, err := s.store.detail(r.PathValue("id"), time.Now())
	s.respond(w, r, found, err)
}

func (s *Server) facts(w http.ResponseWriter, r *http.Request) {
	var facts *inspect.Facts
	found, err := s.store.detail(r.PathValue("id"), time.Now())
	if err == nil {
		facts, err = found.Facts()
	}
	if err == nil {
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(found.FactsFile)}))
	}
	s.respond(w, r, facts, err)
}

func (s *Server) forget(w http.ResponseWriter, r *http.Request) {
	s.respond(w, r, struct{}{}, s.store.forget(r.PathValue("id")))
}

// respond sends the value as JSON, or the error if there is one.
func (s *Server) respond(w http.ResponseWriter, r *http.Request, value any, err error) {
	var data []byte
	if err == nil {
		data, err = marshal(value)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.NotFound(w, r)
	case err != nil:
		s.log.Error().Err(err).Msg("cannot answer the page")
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(data) // fails only if the browser has disconnected
	}
}
