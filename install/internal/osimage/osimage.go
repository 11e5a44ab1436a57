// Package osimage checks an OS image before anything is written. It finds the
// faults that coreos-installer would report only after it has wiped the target.
// Start with [Prepare] for an image that the fleet names, or with [CheckLiveImage].
package osimage

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path"
	"time"

	"github.com/coreos/go-semver/semver"
	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/host"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// An image is downloaded to /var, because a live system has much less room in /run.
const (
	CacheDir       = "/var/cache/piezo-install"
	downloadedFile = CacheDir + "/image"
)

// A Request names an image, and says what the install needs from it.
type Request struct {
	Image *rules.Image
	// Disks are the disks of the os role. The image is written to the first.
	Disks []inspect.Disk
	// Saved are the partitions of the first disk that must survive.
	Saved []inspect.Partition
	// InstallerArgs and ConfigBytes say what the installer will add to the boot filesystem.
	InstallerArgs []string
	ConfigBytes   int64
	// InstallerVersion is nil if it is unknown.
	InstallerVersion *semver.Version

	Client   *http.Client
	Progress func(stage string, percent int)
}

type checker struct {
	Request
	host *host.Host
}

// Path returns the file from which the installer reads the image.
func Path(image *rules.Image) string {
	if image.File != "" {
		return path.Clean(image.File)
	}
	return downloadedFile
}

// NeedsSignature reports whether only a signature can show that the image is genuine.
func NeedsSignature(image *rules.Image) bool { return image.SHA256 == "" && !image.Insecure }

// Prepare downloads the image if it has a URL, checks it, and returns its partitions.
// Its error is a [problem.Problem].
func Prepare(ctx context.Context, h *host.Host, req Request) ([]blockdev.Partition, error) {
	c, name := &checker{req, h}, req.Image.File
	err := os.MkdirAll(h.Path(CacheDir), 0o700)
	if err == nil && name == "" {
		var from *url.URL
		if from, err = url.Parse(req.Image.URL); err != nil {
			return nil, problem.New(problem.Failed, req.Image.Pos, "install.image.url is not a valid URL; correct it")
		}
		name, err = redact(from), c.downloadImage(ctx, from)
	}
	var partitions []blockdev.Partition
	if err == nil {
		partitions, err = c.check(ctx)
	}
	if err == nil {
		return partitions, nil
	}
	refusal := problem.Problem{Kind: problem.Failed}
	errors.As(err, &refusal)
	return nil, problem.New(refusal.Kind, req.Image.Pos, "image %s: %v; nothing was written", name, err)
}

func (c *checker) check(ctx context.Context) ([]blockdev.Partition, error) {
	c.Progress("check", 0)
	start := time.Now()
	file := Path(c.Image)
	if info, err := os.Stat(c.host.Path(file)); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := os.Open(c.host.Path(file))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if err := c.verify(f); err != nil {
		return nil, err
	}
	layout, err := c.readLayout(ctx, f, file, bootCopy)
	if err != nil {
		return nil, err
	}
	err = blockdev.WithMounted(ctx, c.host, layout.bootFile, layout.boot, "ext4", "ro,noload", c.checkBootFilesystem)
	c.Progress("check", 100)
	c.host.Log.Info().Msgf("checking the image took %.2f s", time.Since(start).Seconds())
	return layout.partitions, errors.Join(err, os.RemoveAll(c.host.Path(bootCopy)))
}

// checkFit refuses an image that has this sector size and at least this many bytes, if it cannot be installed.
func (c *checker) checkFit(sector, bytes int64) error {
	target := c.Disks[0]
	if have := int64(cmp.Or(target.SectorSize, 512)); sector != have {
		return problem.Unsafef("it is made for %d-byte sectors and %s has %d-byte sectors; use the image for that sector size", sector, target.Name, have)
	}
	for _, disk := range c.Disks {
		if uint64(bytes) > disk.Size {
			return problem.Unsafef("it does not fit on %s, which has %s; choose a larger disk", disk.Name, humanize.IBytes(disk.Size))
		}
	}
	for _, part := range c.Saved {
		if uint64(bytes) > part.Start {
			return problem.Unsafef("it would overwrite saved partition %s (%q), which starts at %s; move its data, or remove it from save_partitions",
				part.Name, part.Label, humanize.IBytes(part.Start))
		}
	}
	return nil
}
