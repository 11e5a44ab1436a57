package render

import (
	"slices"
	"strings"
	"weak"

	"filippo.io/age"
	"github.com/clarketm/json"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// Options say how secrets are read.
type Options struct {
	AgeKeys []string // files of age identities or SSH private keys
	// Sealed puts a placeholder, which changes with the ciphertext, in place of
	// each secret. No key is needed, and the config is not one to install.
	Sealed bool
}

// A Renderer is safe for concurrent use. It reads each file once for each loaded fleet.
type Renderer struct {
	sealed     bool
	identities []age.Identity
	// eager hands Butane every value, which tests compare with the usual way.
	eager bool

	templates    cache[fileKey, *template]
	literals     cache[fileKey, *literal]
	secrets      cache[fileKey, secret]
	shapes       cache[shapeKey, *shape]
	translations cache[translationKey, *translation]
	bootDevices  cache[string, *translation]
	inlines      cache[inlineKey, inlineConfig]
}

// A fileKey names one reading of a file. A fleet that is loaded again may have changed.
type fileKey struct {
	fleet            weak.Pointer[rules.Fleet]
	root, path, role string
}

// New reads the keys and returns a Renderer.
func New(options Options) (*Renderer, error) {
	identities, err := readIdentities(options.AgeKeys)
	if err != nil {
		return nil, err
	}
	return &Renderer{sealed: options.Sealed, identities: identities}, nil
}

// A job is the rendering of one machine, or the checking of one fleet.
type job struct {
	*Renderer
	fleet      weak.Pointer[rules.Fleet]
	problems   problem.List
	inlineSize int // bytes of inline configs so far
}

func (j *job) key(in rules.Input, role string) fileKey {
	return fileKey{j.fleet, in.Root, in.Path, role}
}

func (j *job) fail(pos problem.Pos, format string, args ...any) {
	j.problems.Add(problem.Invalid, pos, format, args...)
}

// Render makes the config for a complete decision. It is nil if any problem is fatal.
func (r *Renderer) Render(d *rules.Decision) (*Config, problem.List) {
	j := &job{Renderer: r, fleet: weak.Make(d.Fleet)}
	var parts []*fragment
	if d.Base != nil {
		parts = j.literal(*d.Base, baseRole)
	}
	for _, in := range d.Templates {
		if f := j.template(in, d.Data); f != nil {
			parts = append(parts, f)
		}
	}
	for _, in := range d.MachineConfigs {
		parts = append(parts, j.literal(in, machineConfigRole)...)
	}
	var pool []*fragment
	if d.Pool != nil {
		pool = j.literal(*d.Pool, poolRole)
	}

	cluster := findCluster(parts)
	spec := newestSpec(parts)
	boot := j.bootDevice(d, parts, spec)
	parts = append(parts, j.ownFiles(d, parts, cluster != nil))
	merged := j.merge(parts)
	if boot != nil {
		merged.Storage = withBootDevice(boot.config.Storage, merged.Storage)
		parts = slices.Insert(parts, 0, boot)
	}
	merged.Ignition.Version = spec

	inline := j.inlineConfigs(merged, parts, 0)
	written := slices.Concat(parts, inline)
	j.validate(merged, parts)
	j.checkReplace(d, parts)
	j.checkProfiles(d, slices.Concat(written, pool))
	if cluster != nil || d.Pool != nil {
		j.checkPool(written, pool, cluster)
	}
	if j.problems.Fatal() {
		return nil, j.problems.Sorted()
	}

	if cluster != nil {
		merged.Ignition.Config.Merge = cluster.mergeLast(merged.Ignition.Config.Merge, d.Hostname)
	}
	// Unlike the standard encoder, this one leaves out empty structs.
	ignition, err := json.Marshal(merged)
	if err != nil {
		j.problems.Add(problem.Failed, problem.Pos{}, "encoding the config: %v", err)
		return nil, j.problems
	}
	c := &Config{Ignition: ignition, Kargs: kernelArguments(d, parts), Network: keyfiles(d)}
	c.Storage = append(c.Storage, storageOf(merged.Storage, parts))
	for _, f := range slices.Concat(inline, pool) {
		c.Storage = append(c.Storage, storageOf(f.config.Storage, []*fragment{f}))
	}
	if cluster != nil {
		c.addManifests(d)
	}
	return c, j.problems.Sorted()
}

func kernelArguments(d *rules.Decision, parts []*fragment) []string {
	all := slices.Clone(d.Settings.Kargs)
	for _, f := range parts {
		all = append(all, f.kargs...)
	}
	var kargs []string
	for _, karg := range all {
		// Each hugepages= counts for the hugepagesz= before it, so those may repeat.
		if !slices.Contains(kargs, karg) || strings.HasPrefix(karg, "hugepages=") && strings.HasPrefix(kargs[len(kargs)-1], "hugepagesz=") {
			kargs = append(kargs, karg)
		}
	}
	return kargs
}
