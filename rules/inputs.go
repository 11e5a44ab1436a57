package rules

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A templateSpec is an item of templates: a path alone, or a path with options.
type templateSpec struct{ templateOptions }

type templateOptions struct {
	origin
	Path     *value[fleetPath]   `key:"path" required:"" doc:"The Butane file."`
	Raw      *literal[boolean]   `key:"raw" doc:"Run no template actions: {{ is ordinary text."`
	FilesDir *value[fleetFolder] `key:"files_dir" doc:"Where the names of local files start, as with butane --files-dir. Default: the template's folder."`
}

func (t *templateSpec) decode(d *decoder, n *yaml.Node) {
	if n.Kind == yaml.MappingNode {
		d.decode(n, &t.templateOptions)
	} else {
		d.decode(n, &t.Path)
	}
}

func (*templateSpec) describe(defs definitions) *schema {
	return &schema{AnyOf: []*schema{defs.of(reflect.TypeFor[value[fleetPath]]()), defs.of(reflect.TypeFor[templateOptions]())}}
}

// A fleetFolder is a fleetPath that may also be the repository's own folder.
type fleetFolder string

func (fleetFolder) parse(s string) (fleetFolder, error) {
	if path.Clean(strings.TrimSpace(s)) == "." {
		return ".", nil
	}
	folder, err := fleetPath("").parse(s)
	return fleetFolder(folder), err
}

// withOptions adds the item's options to its input.
func (t *templateSpec) withOptions(in Input, filesDir fleetFolder) Input {
	in.Raw, in.FilesDir = bool(t.Raw.or(false)), string(filesDir)
	return in
}

// fixedInput returns the template if it is the same for every machine.
func (t *templateSpec) fixedInput(l *layer) (Input, bool) {
	if t.Path == nil || !t.Path.ok {
		return Input{}, false
	}
	in := l.input(t.Path.val, t.Path.pos)
	if t.FilesDir == nil {
		return t.withOptions(in, ""), true
	}
	return t.withOptions(in, t.FilesDir.val), t.FilesDir.ok
}

// templates joins the layers' templates.
func (r *resolver) templates() []Input {
	var all []Input
	for i, l := range r.layers {
		for j := range l.Templates {
			t := &l.Templates[j]
			if in := r.input(setter[*value[fleetPath]]{l, t.Path}, r.layers[:i]); in != nil {
				all = appendInput(all, t.withOptions(*in, t.FilesDir.getOr(r, "")))
			}
		}
	}
	return all
}

// appendInput lets a file that several layers name count once, for the last of them.
func appendInput(all []Input, in Input) []Input {
	return append(slices.DeleteFunc(all, func(other Input) bool {
		return other.Path == in.Path && other.Root == in.Root && other.FilesDir == in.FilesDir
	}), in)
}

// machineConfigs joins the layers' MachineConfigs.
func (r *resolver) machineConfigs() []Input {
	var all []Input
	for i, l := range r.layers {
		for j := range l.MachineConfigs {
			if in := r.input(setter[*value[fleetPath]]{l, &l.MachineConfigs[j]}, r.layers[:i]); in != nil {
				all = appendInput(all, *in)
			}
		}
	}
	return all
}

func (r *resolver) input(named setter[*value[fleetPath]], below []*layer) *Input {
	file, ok := named.value.get(r)
	if !ok {
		return nil
	}
	in := named.layer.input(file, named.value.pos)
	for _, other := range below {
		if other.rank == named.layer.rank {
			break
		}
		in.Overrides = append(in.Overrides, other.Name)
	}
	in.Overrides = append(in.Overrides, names(named.layer.overrides)...)
	return &in
}

// Inputs returns every file that the rules and defaults name without a template action.
func (f *Fleet) Inputs() (templates, machineConfigs, bases, pools []Input) {
	for _, l := range slices.Concat(f.defaults, f.rules) {
		add := func(list *[]Input, v *value[fleetPath]) {
			if v != nil && v.ok {
				*list = append(*list, l.input(v.val, v.pos))
			}
		}
		for i := range l.Templates {
			if in, ok := l.Templates[i].fixedInput(l); ok {
				templates = append(templates, in)
			}
		}
		for i := range l.MachineConfigs {
			add(&machineConfigs, &l.MachineConfigs[i])
		}
		add(&bases, l.Base)
		add(&pools, l.Pool)
	}
	return templates, machineConfigs, bases, pools
}
