package render

import (
	"reflect"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Some lists share their keys: a path is a file, a directory or a link, and a
// kernel argument should exist or should not. Each key is given to one list
// before the lists are merged one by one.

// rivals collects, for each key, which list each fragment has it in.
type rivals map[string][]candidate

func enlist[T any](r rivals, from *fragment, list []T, listName string) {
	items, name := reflect.ValueOf(list), reflect.ValueOf(listName)
	for i := range list {
		key := keyOf(items.Index(i))
		r[key] = append(r[key], candidate{from, name})
	}
}

// winners gives the list that keeps each contested key.
func (j *job) winners(r rivals, noun string) map[string]string {
	var won map[string]string
	for key, all := range r {
		if slices.ContainsFunc(all, func(c candidate) bool { return c.value.String() != all[0].value.String() }) {
			if won == nil {
				won = map[string]string{}
			}
			won[key] = j.winner(all, place{noun: noun, name: key}).value.String()
		}
	}
	return won
}

func keepWon[T any](list *[]T, won map[string]string, listName string) {
	if len(won) == 0 {
		return
	}
	*list = slices.DeleteFunc(slices.Clone(*list), func(item T) bool {
		winner, contested := won[keyOf(reflect.ValueOf(&item).Elem())]
		return contested && winner != listName
	})
}

func (j *job) settleNodes(parts []*fragment, configs []types.Config) {
	if !slices.ContainsFunc(configs, func(c types.Config) bool { return len(c.Storage.Directories)+len(c.Storage.Links) > 0 }) {
		return
	}
	r := rivals{}
	for i, c := range configs {
		enlist(r, parts[i], c.Storage.Files, "files")
		enlist(r, parts[i], c.Storage.Directories, "directories")
		enlist(r, parts[i], c.Storage.Links, "links")
	}
	won := j.winners(r, "path")
	for i := range configs {
		s := &configs[i].Storage
		keepWon(&s.Files, won, "files")
		keepWon(&s.Directories, won, "directories")
		keepWon(&s.Links, won, "links")
	}
}

func (j *job) settleKargs(parts []*fragment, configs []types.Config) {
	r := rivals{}
	for i, c := range configs {
		enlist(r, parts[i], c.KernelArguments.ShouldExist, "present")
		enlist(r, parts[i], c.KernelArguments.ShouldNotExist, "absent")
	}
	won := j.winners(r, "kernel argument")
	for i := range configs {
		k := &configs[i].KernelArguments
		keepWon(&k.ShouldExist, won, "present")
		keepWon(&k.ShouldNotExist, won, "absent")
	}
}
