package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// sshAccess holds the key and hosts from the flags. If one is nil, the user's
// own files are read when they are needed.
type sshAccess struct {
	key   ssh.Signer
	hosts *knownhosts.HostKeyDB
}

func newSSHAccess(key, knownHosts string) (a sshAccess, err error) {
	if key != "" {
		if a.key, err = readSSHKey(key); err != nil {
			return a, fmt.Errorf("--git-ssh-key %s: %w; give a private key without a passphrase", key, err)
		}
	}
	if knownHosts != "" {
		if a.hosts, err = knownhosts.NewDB(knownHosts); err != nil {
			return a, fmt.Errorf("--git-known-hosts: %w; give a file in the format of ssh-keyscan", err)
		}
	}
	return a, nil
}

func readSSHKey(file string) (ssh.Signer, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKey(yamldoc.Text(data))
}

func (a sshAccess) knownHosts() (*knownhosts.HostKeyDB, error) {
	if a.hosts != nil {
		return a.hosts, nil
	}
	var files []string
	for _, file := range []string{userSSHFile("known_hosts"), "/etc/ssh/ssh_known_hosts"} {
		if _, err := os.Stat(file); err == nil {
			files = append(files, file)
		}
	}
	return knownhosts.NewDB(files...)
}

// signers returns the keys to offer. They work until done is called.
func (a sshAccess) signers() (keys []ssh.Signer, done func()) {
	done = func() {}
	if a.key != nil {
		return []ssh.Signer{a.key}, done
	}
	if socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		keys, _ = agent.NewClient(socket).Signers()
		done = func() { _ = socket.Close() }
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if key, err := readSSHKey(userSSHFile(name)); err == nil {
			keys = append(keys, key)
		}
	}
	return keys, done
}

func userSSHFile(name string) string {
	return filepath.Join("/", os.Getenv("HOME"), ".ssh", name)
}

func (f *Fetcher) dialSSH(ctx context.Context, src location) (remote, error) {
	hosts, err := f.ssh.knownHosts()
	if err != nil {
		return nil, problem.Failedf("%v; repair the file or give --git-known-hosts", err)
	}
	keys, done := f.ssh.signers()
	defer done()
	address := hostPort(&src.url)
	config := &ssh.ClientConfig{
		User:              cmp.Or(src.user.Username(), "git"),
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(address),
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			return hostKeyError(hosts.HostKeyCallback()(host, remote, key), host, key)
		},
	}
	c, err := f.network.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	server, err := startUploadPack(c, address, config, src.url.Path)
	if err != nil {
		_ = c.Close()
		if strings.Contains(err.Error(), "unable to authenticate") {
			err = problem.Failedf("%s rejected every SSH key for the user %s; give --git-ssh-key a key with read access to the repository", address, config.User)
		}
		return nil, err
	}
	return server, nil
}

func hostKeyError(err error, host string, key ssh.PublicKey) error {
	switch {
	case err == nil:
		return nil
	case knownhosts.IsHostUnknown(err):
		return problem.Failedf("the host key of %s (%s) is unknown; verify it, and give the output of ssh-keyscan with --git-known-hosts", host, ssh.FingerprintSHA256(key))
	}
	return problem.Failedf("the host key of %s (%s) differs from the known key; if the server's key was replaced, update --git-known-hosts", host, ssh.FingerprintSHA256(key))
}

func startUploadPack(c *conn, address string, config *ssh.ClientConfig, path string) (remote, error) {
	link, channels, requests, err := ssh.NewClientConn(c, address, config)
	if err != nil {
		return nil, err
	}
	session, err := ssh.NewClient(link, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	stdin, err1 := session.StdinPipe()
	stdout, err2 := session.StdoutPipe()
	stderr, err3 := session.StderrPipe()
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	// Quoted for the server's shell, as git does it.
	quoted := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(path)
	if err := errors.Join(err1, err2, err3, session.Start("git-upload-pack '"+quoted+"'")); err != nil {
		return nil, err
	}
	out := &sshOutput{Reader: stdout, conn: c, stderr: make(chan string, 1)}
	go func() {
		defer close(out.stderr)
		text, _ := io.ReadAll(io.LimitReader(stderr, 500))
		out.stderr <- string(text)
		if n, _ := io.CopyN(io.Discard, stderr, maxListing); n == maxListing {
			_ = c.Close()
		}
	}()
	return &pipeRemote{in: out, out: stdin, conn: c}, nil
}

// sshOutput is git-upload-pack's output, whose final error includes what the server wrote to stderr.
type sshOutput struct {
	io.Reader
	conn   *conn
	stderr chan string
}

func (o *sshOutput) Read(p []byte) (int, error) {
	n, err := o.Reader.Read(p)
	if err == nil {
		return n, nil
	}
	if o.conn.reader.stalled.Load() {
		return n, stallError(o.conn.reader.limit)
	}
	if text := <-o.stderr; text != "" {
		return n, fmt.Errorf("the server says: %s", text)
	}
	return n, err
}
