package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/piezo/images"
	"example.com/piezo/internal/pipeline/load"
)

// The parts that --embed can carry.
const (
	embedFleet = "fleet"
	embedImage = "image"
)

const (
	localImage = "localhost/piezo" // what "make image" tags
	// Ignition holds its config in memory several times over.
	maxEmbedded = 64 << 20
)

// embed adds what --embed asks for to live, where it lasts until done is called.
func (a *app) embed(ctx context.Context, m *mediaFlags, fetcher *load.Loader, live *images.Live) (done func(), err error) {
	if !slices.Contains(m.embed, embedImage) && strings.HasPrefix(m.image, "localhost/") {
		a.log.Warn().Msgf("a booting machine cannot pull %s; push it to a registry, or carry it with --embed", m.image)
	}
	if len(m.embed) == 0 {
		return func() {}, nil
	}
	work, err := os.MkdirTemp("", "piezo-")
	done = func() { _ = os.RemoveAll(work) }
	if err != nil {
		return done, err
	}
	if slices.Contains(m.embed, embedFleet) {
		dir := filepath.Join(work, "fleet")
		if err := m.saveFleet(ctx, fetcher, dir); err != nil {
			return done, err
		}
		live.Secret = true // any template may hold a password or a pull secret
		live.Fleet = os.DirFS(dir)
	}
	if slices.Contains(m.embed, embedImage) {
		live.AgentArchive, err = m.saveImage(ctx, work, live)
	}
	return done, err
}
