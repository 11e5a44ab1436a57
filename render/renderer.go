package render

import (
	"slices"
	"weak"

	"filippo.io/age"
	"github.com/clarketm/json"

	"example.com/piezo/internal/text/kargs"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render/internal/butane"
	"example.com/piezo/render/internal/cache"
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
	sealedTwin *Renderer // set if this one decrypts secrets

	translator    butane.Translator
	templates     cache.Cache[fileKey, *template]
	documents     cache.Cache[documentKey, *butane.Document]
	staticInputs  cache.Cache[fileKey, *staticInput]
	secrets       cache.Cache[fileKey, secret]
	inlineResults cache.Cache[inlineKey, inlineConfig]
}

// A fileKey identifies a cached file. It includes the fleet, since files may change between loads.
type fileKey struct {
	fleet            weak.Pointer[rules.Fleet]
	root, path, kind string
	detail           string // the name of a secret or an included file, or a template's files_dir
	raw              bool
}

// New reads the keys and returns a Renderer.
func New(options Options) (*Renderer, error) {
	identities, err := readIdentities(options.AgeKeys)
	if err != nil {
		return nil, err
	}
	r := &Renderer{sealed: options.Sealed, identities: identities}
	if !r.sealed {
		r.sealedTwin = NewSealed()
	}
	return r, nil
}

// NewSealed returns a Renderer with [Options.Sealed] and no keys.
func NewSealed() *Renderer { return &Renderer{sealed: true} }

// A job is the rendering of one machine, or the checking of one fleet.
type job struct {
	*Renderer
	fleet      weak.Pointer[rules.Fleet]
	problems   problem.List
	inlineSize int // bytes of inline configs so far
	usedSecret bool
}

func (j *job) key(in rules.Input, kind string) fileKey {
	return fileKey{fleet: j.fleet, root: in.Root, path: in.Path, kind: kind}
}

func (j *job) fail(pos problem.Pos, format string, args ...any) {
	j.problems.Add(problem.Invalid, pos, format, args...)
}

// Render makes the config for a complete decision. The config is nil if any problem is fatal.
func (r *Renderer) Render(d *rules.Decision) (*Config, rules.Problems) {
	j := &job{Renderer: r, fleet: weak.Make(d.Fleet)}
	var fragments []*fragment
	if d.Base != nil {
		fragments = j.readStatic(*d.Base, baseKind)
	}
	for _, in := range d.Templates {
		if f := j.renderTemplate(in, d.Data); f != nil {
			fragments = append(fragments, f)
		}
	}
	for _, in := range d.MachineConfigs {
		fragments = append(fragments, j.readStatic(in, machineConfigKind)...)
	}
	var pool []*fragment
	if d.Pool != nil {
		pool = j.readStatic(*d.Pool, poolKind)
	}

	cluster := findCluster(fragments, d.Pool != nil)
	spec := newestSpec(fragments)
	dropSpecialModeBits(fragments, spec)
	boot := j.bootDevice(d, fragments, spec)
	fragments = append(fragments, j.generatedFiles(d, fragments, cluster != nil))
	merged := j.merge(fragments)
	if boot != nil {
		merged.Storage = withBootDevice(boot.config.Storage, merged.Storage)
		fragments = slices.Insert(fragments, 0, boot)
	}
	merged.Ignition.Version = spec

	inline := j.inlineConfigs(merged, fragments, 0)
	written := slices.Concat(fragments, inline)
	j.validate(merged, fragments)
	j.checkReplace(d, fragments)
	j.checkProfiles(d, slices.Concat(written, pool))
	kargs := kernelArguments(d, fragments)
	networkKargs, networkFiles := j.rootNetwork(d, merged, slices.Concat(inline, pool), kargs)
	merged.Storage.Files = slices.Concat(merged.Storage.Files, networkFiles)
	openShift := cluster != nil || d.Pool != nil
	if openShift {
		j.checkPool(written, pool, cluster)
		j.checkPrimaryInterface(d.Network)
	}
	if j.problems.Fatal() {
		return nil, j.problems.Sorted()
	}

	if cluster != nil {
		merged.Ignition.Config.Merge = cluster.mergeLast(merged.Ignition.Config.Merge, d.Hostname)
	}
	// Unlike the standard encoder, this one leaves out empty structs.
	encoded, _ := json.Marshal(merged) // it is all strings, numbers and booleans
	c := &Config{Ignition: encoded, Kargs: append(kargs, networkKargs...), Network: Keyfiles(d)}
	c.FirstBoot = newFirstBoot(merged, fragments, inline, openShift)
	c.sealedIgnition = j.sealedIgnition(d, encoded)
	c.Storage = append(c.Storage, storageOf(merged.Storage, fragments))
	for _, f := range slices.Concat(inline, pool) {
		c.Storage = append(c.Storage, storageOf(f.config.Storage, []*fragment{f}))
	}
	if cluster != nil {
		c.addManifests(d)
	}
	return c, j.problems.Sorted()
}

func kernelArguments(d *rules.Decision, fragments []*fragment) []string {
	lists := [][]string{d.Settings.Kargs}
	for _, f := range fragments {
		lists = append(lists, f.kargs)
	}
	return kargs.Join(lists...)
}
