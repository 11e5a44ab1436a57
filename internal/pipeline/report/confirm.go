package report

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// BootedPath, followed by a machine's ID, is where the server accepts its confirmation.
const BootedPath = "/api/booted/"

// A Confirmation is the request with which an installed system reports that it
// has booted: a POST to URL without a body, with Token as the bearer token.
type Confirmation struct{ URL, Token string }

// BootedToken derives the token for one machine's confirmation. It is stored on
// that machine's disk, so it must not reveal the shared token or work for another machine.
func BootedToken(sharedToken, id string) string {
	mac := hmac.New(sha256.New, []byte(sharedToken))
	mac.Write([]byte(BootedPath + id))
	return hex.EncodeToString(mac.Sum(nil))
}

// Confirmation returns the request for this machine. The Client must not be nil.
func (c *Client) Confirmation() Confirmation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Confirmation{c.url + BootedPath + c.report.ID, BootedToken(c.token, c.report.ID)}
}

// ExpectConfirmation tells the server that a confirmation will follow this install.
func (c *Client) ExpectConfirmation(reboots bool) {
	c.update(func(to *Report) { to.Confirm, to.Reboots = true, reboots })
}
