package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"example.com/piezo/internal/text/problem"
)

// A remote is one conversation with git-upload-pack. go-git speaks the protocol,
// but over these connections: its own have no bounds on size or time.
type remote interface {
	// advertisement is the server's list of refs, which comes first.
	advertisement(ctx context.Context) (io.ReadCloser, error)
	request(ctx context.Context, request []byte) (io.ReadCloser, error)
	close()
}

// How git, GitHub, GitLab, Gitea, Bitbucket and Gerrit report a missing repository over SSH.
var noRepository = regexp.MustCompile(`(?i)does not appear to be a git repository|repository (not found|does not exist|not exported)|no such repository|cannot find repository|project you were looking for could not be found`)

func (f *Fetcher) connect(ctx context.Context, src location) (server remote, refs *packp.AdvRefs, err error) {
	switch src.url.Scheme {
	case "ssh":
		server, err = f.dialSSH(ctx, src)
	case "git":
		server, err = f.dialDaemon(ctx, src)
	default:
		base := src.url
		base.RawQuery = ""
		server = &httpRemote{client: f.network.client(f.credentials.forLocation(src)), base: strings.TrimSuffix(base.String(), "/")}
	}
	if err != nil {
		return nil, nil, err
	}
	if refs, err = listRefs(ctx, server); err != nil {
		server.close()
		return nil, nil, err
	}
	return server, refs, nil
}

func listRefs(ctx context.Context, server remote) (*packp.AdvRefs, error) {
	body, err := server.advertisement(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	in := &limitedReader{Reader: body, left: maxListing, tooBig: errListingTooBig}
	refs := packp.NewAdvRefs()
	switch err := in.cause(refs.Decode(in)); {
	case errors.Is(err, packp.ErrEmptyAdvRefs) || err == nil && refs.IsEmpty():
		return nil, notFoundError("the repository is empty; push a commit to it")
	case err == nil:
		return refs, nil
	case noRepository.MatchString(err.Error()):
		return nil, notFoundError("no such repository; check the URL, and that the key has read access")
	default:
		return nil, fmt.Errorf("cannot list the branches: %w", err)
	}
}

type httpRemote struct {
	client *http.Client
	base   string
}

func (r *httpRemote) advertisement(ctx context.Context) (io.ReadCloser, error) {
	response, err := send(ctx, r.client, http.MethodGet, r.base+"/info/refs?service=git-upload-pack", nil, nil)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-advertisement") {
		_ = response.Body.Close()
		return nil, problem.Failedf("this URL is not a git server; give the URL that git clone accepts, or one that ends in .tar.gz")
	}
	// Follow a repository that has moved.
	moved := *response.Request.URL
	moved.RawQuery = ""
	r.base = strings.TrimSuffix(moved.String(), "/info/refs")
	return response.Body, nil
}

func (r *httpRemote) request(ctx context.Context, message []byte) (io.ReadCloser, error) {
	header := http.Header{"Content-Type": {"application/x-git-upload-pack-request"}, "Accept": {"application/x-git-upload-pack-result"}}
	response, err := send(ctx, r.client, http.MethodPost, r.base+"/git-upload-pack", header, bytes.NewReader(message))
	if errors.As(err, new(notFoundError)) {
		// It has just listed its refs, so an optional include must not be skipped.
		return nil, errors.New("the server lists the repository but does not send it")
	} else if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (*httpRemote) close() {}

// A pipeRemote is a conversation over one stream: SSH's or git daemon's.
type pipeRemote struct {
	in        io.Reader
	out       io.Writer
	conn      io.Closer
	requested bool
}

func (r *pipeRemote) advertisement(context.Context) (io.ReadCloser, error) {
	return io.NopCloser(r.in), nil
}

func (r *pipeRemote) request(_ context.Context, message []byte) (io.ReadCloser, error) {
	r.requested = true
	_, err := r.out.Write(message)
	return io.NopCloser(r.in), err
}

func (r *pipeRemote) close() {
	if !r.requested {
		_, _ = r.out.Write(pktline.FlushPkt) // or the server logs each poll as a failure
	}
	_ = r.conn.Close()
}

func (f *Fetcher) dialDaemon(ctx context.Context, src location) (remote, error) {
	c, err := f.network.dial(ctx, hostPort(&src.url))
	if err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(c).Encodef("git-upload-pack %s\x00host=%s\x00", src.url.Path, src.url.Host); err != nil {
		_ = c.Close()
		return nil, err
	}
	return &pipeRemote{in: c, out: c, conn: c}, nil
}
