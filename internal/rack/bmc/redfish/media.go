package redfish

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/piezo/internal/clock"
)

// cdSlots returns the virtual drives that take an ISO: the machine's own, or else its manager's.
func (s *Session) cdSlots() ([]virtualMedia, error) {
	find := func(collection link) ([]virtualMedia, error) {
		slots, err := members[virtualMedia](s, collection)
		if statusOf(err) == http.StatusNotFound {
			return nil, nil
		}
		return slices.DeleteFunc(slots, func(m virtualMedia) bool {
			return !m.acceptsURL(s.system) || len(m.MediaTypes) > 0 && !slices.Contains(m.MediaTypes, "CD") && !slices.Contains(m.MediaTypes, "DVD")
		}), err
	}
	slots, err := find(s.system.VirtualMedia)
	for _, l := range s.system.Links.ManagedBy {
		if err != nil || len(slots) > 0 {
			break
		}
		var m manager
		if m, err = get[manager](s, l); err == nil {
			slots, err = find(m.VirtualMedia)
		}
	}
	return slots, err
}

func (m virtualMedia) loaded() bool {
	if m.Inserted != nil {
		return *m.Inserted
	}
	return m.Image != ""
}

// HasMedium reports whether an ISO is inserted.
func (s *Session) HasMedium() (bool, error) {
	slots, err := s.cdSlots()
	return slices.ContainsFunc(slots, virtualMedia.loaded), err
}

// Eject empties every virtual CD drive, and reports whether one had a medium.
func (s *Session) Eject() (ejected bool, err error) {
	slots, err := s.cdSlots()
	if err != nil {
		return false, err
	}
	for _, m := range slots {
		switch {
		case !m.loaded():
			continue
		case m.Actions.Eject.Target != "":
			err = s.post(m.Actions.Eject.Target, struct{}{})
		default:
			err = s.patch(m.resource, map[string]any{"Image": nil, "Inserted": false})
		}
		if err != nil {
			return false, errors.New("cannot eject the medium: " + withoutURL(err.Error(), m.Image))
		}
		ejected = true
	}
	return ejected, nil
}

// Insert makes the ISO at a URL the machine's only virtual CD.
func (s *Session) Insert(image string) error {
	ejected, err := s.Eject()
	if err != nil {
		return err
	}
	// After an eject, a BMC can refuse the next medium for a few seconds.
	for attempt := 1; ; attempt++ {
		if err = s.insertInAnySlot(image); !ejected || statusOf(err) == 0 || attempt == 3 {
			break
		}
		if err := clock.Sleep(s.transport.ctx, 3*time.Second); err != nil {
			return err
		}
	}
	if err != nil {
		// The BMC's message may repeat the URL, which gives access to the ISO and its credentials.
		return errors.New("cannot insert the ISO: " + withoutURL(err.Error(), image))
	}
	return nil
}

func withoutURL(message, image string) string {
	if image == "" {
		return message
	}
	message = strings.ReplaceAll(message, image, "the ISO's URL")
	if u, err := url.Parse(image); err == nil {
		password, _ := u.User.Password()
		for _, secret := range append(strings.Split(path.Dir(u.Path), "/"), password, u.RawQuery) {
			if len(secret) >= 8 || secret != "" && secret == password {
				message = strings.ReplaceAll(message, secret, "...")
			}
		}
	}
	return message
}

func (s *Session) insertInAnySlot(image string) error {
	slots, err := s.cdSlots()
	if err != nil {
		return err
	}
	first := errors.New("the BMC has no virtual CD drive; it may need a licence for that, or use --pxe")
	for i, m := range slots {
		err := s.insertIn(m, image)
		if status := statusOf(err); status != http.StatusBadRequest && status != http.StatusMethodNotAllowed {
			return err
		}
		if i == 0 {
			first = err
		}
	}
	return first
}

// An insertRequest has only the image at first, because some BMCs refuse any other parameter.
type insertRequest struct {
	Image                string
	Inserted             bool   `json:",omitempty"`
	TransferProtocolType string `json:",omitempty"`
	TransferMethod       string `json:",omitempty"`
	UserName, Password   string `json:",omitempty"`
}

func (s *Session) insertIn(m virtualMedia, image string) error {
	request := insertRequest{Image: image}
	if m.Actions.Insert.Target == "" {
		request.Inserted = true
		return s.patch(m.resource, request)
	}
	for {
		err := s.post(m.Actions.Insert.Target, request)
		switch scheme, _, _ := strings.Cut(image, ":"); {
		case request.TransferProtocolType == "" && mentions(err, "TransferProtocolType"):
			request.TransferProtocolType = strings.ToUpper(scheme)
		case request.TransferMethod == "" && mentions(err, "TransferMethod"):
			request.TransferMethod = "Stream"
		case request.UserName == "" && mentions(err, "UserName"):
			request.UserName, request.Password = "none", "none" // required, and not used
		default:
			return err
		}
	}
}
