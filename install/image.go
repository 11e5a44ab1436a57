package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// prepareImage fetches a named image and tries all that the installer would
// find wrong with it only after wiping the target.
func (r *run) prepareImage(ctx context.Context, image *rules.Image) error {
	name := image.File
	err := os.MkdirAll(r.path(imageDir), 0o700)
	if err == nil && image.File == "" {
		var from *url.URL
		if from, err = url.Parse(image.URL); err != nil {
			return problem.New(problem.Failed, image.Pos, "the image's url is no URL; correct it")
		}
		name, err = redact(from), r.fetchImage(ctx, from, needsSignature(image))
	}
	if err == nil {
		err = r.checkImage(ctx, image)
	}
	if err == nil {
		return nil
	}
	refusal := problem.Problem{Kind: problem.Failed}
	errors.As(err, &refusal)
	return problem.New(refusal.Kind, image.Pos, "image %s: %v; nothing was written", name, err)
}

func (r *run) fetchImage(ctx context.Context, from *url.URL, signed bool) error {
	if signed {
		sig := *from
		sig.Path, sig.RawPath = from.Path+".sig", from.EscapedPath()+".sig"
		if err := r.download(ctx, &sig, r.path(stagedImage+".sig"), maxSignature, func(int) {}); err != nil {
			return fmt.Errorf("fetching its signature: %w; publish its .sig beside it, or give it a sha256", err)
		}
	}
	limit, err := room(r.path(imageDir))
	if err != nil {
		return err
	}
	return r.download(ctx, from, r.path(stagedImage), limit, func(percent int) { r.Progress("fetch", percent) })
}

func (r *run) checkImage(ctx context.Context, image *rules.Image) error {
	r.Progress("check", 0)
	start := time.Now()
	file := imagePath(image)
	if info, err := os.Stat(r.path(file)); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	f, err := os.Open(r.path(file))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if err := r.verify(f, image); err != nil {
		return err
	}
	layout, err := r.scan(ctx, f, file, r.plan.fits)
	if err != nil {
		return err
	}
	err = r.mounted(ctx, layout.bootFile, layout.boot, "ext4", "ro,noload", r.checkBoot)
	r.Progress("check", 100)
	r.log.Info().Msgf("checking the image took %.2f s", time.Since(start).Seconds())
	return errors.Join(err, os.RemoveAll(r.path(bootCopy)))
}

func (r *run) verify(f *os.File, image *rules.Image) error {
	whole := func() io.Reader { return io.NewSectionReader(f, 0, 1<<62) }
	if image.SHA256 != "" {
		if err := verifyDigest(whole(), image.SHA256); err != nil {
			return err
		}
	}
	// The installer checks a signature that it finds even when told that it needs none.
	signature, err := os.ReadFile(r.path(imagePath(image) + ".sig"))
	if err == nil {
		return r.verifySignature(whole(), signature)
	}
	if needsSignature(image) {
		return fmt.Errorf("it has no signature (%w); put its .sig beside it, or give it a sha256", err)
	}
	return nil
}

// fits refuses an image with that sector size and at least that many bytes.
func (p *Plan) fits(sector, bytes int64) error {
	target := p.work.target
	if have := int64(cmp.Or(target.SectorSize, 512)); sector != have {
		return unsafe("it is made for %d-byte sectors and %s has %d-byte ones; name the image for that sector size", sector, target.Name, have)
	}
	for _, disk := range p.Disks[rules.OS] {
		if uint64(bytes) > disk.Size {
			return unsafe("it does not fit on %s, which has %s; choose a larger disk", disk.Name, size(disk.Size))
		}
	}
	for _, part := range p.work.saved {
		if uint64(bytes) > part.Start {
			return unsafe("it would overwrite saved partition %s (%q), which starts at %s; move its data, or drop it from save_partitions",
				part.Name, part.Label, size(part.Start))
		}
	}
	return nil
}
