package report

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"example.com/piezo/internal/text/yamldoc"
)

var validToken = regexp.MustCompile(`^[!-~]{8,512}$`)

// ReadToken reads the secret that machines and the server share.
func ReadToken(file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(yamldoc.Text(data)))
	if !validToken.MatchString(token) {
		return "", fmt.Errorf("%s: this is not a valid token: the file must hold one line of 8 to 512 ASCII characters without spaces", file)
	}
	return token, nil
}
