package render

import (
	"maps"
	"reflect"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Some lists exclude each other: a path is a file, a directory or a link, and a
// kernel argument should exist or should not. Before the lists are merged one by
// one, each key is kept in only one of them.

func (j *job) resolvePathTypes(fragments []*fragment, configs []types.Config) {
	if slices.ContainsFunc(configs, func(c types.Config) bool { return len(c.Storage.Directories)+len(c.Storage.Links) > 0 }) {
		j.resolveExclusive("path", fragments, func(i int) []any {
			s := &configs[i].Storage
			return []any{&s.Files, &s.Directories, &s.Links}
		})
	}
}

func (j *job) resolveKargs(fragments []*fragment, configs []types.Config) {
	j.resolveExclusive("kernel argument", fragments, func(i int) []any {
		k := &configs[i].KernelArguments
		return []any{&k.ShouldExist, &k.ShouldNotExist}
	})
}

// resolveExclusive removes each key from the lists that lose it. The function lists
// returns pointers to the slices of fragment i that exclude each other.
func (j *job) resolveExclusive(noun string, fragments []*fragment, lists func(i int) []any) {
	uses := map[string][]candidate{} // the value of a candidate is the number of its list
	for i, f := range fragments {
		for number, list := range lists(i) {
			for _, item := range reflect.ValueOf(list).Elem().Seq2() {
				uses[keyOf(item)] = append(uses[keyOf(item)], candidate{f, reflect.ValueOf(number)})
			}
		}
	}
	maps.DeleteFunc(uses, func(_ string, all []candidate) bool {
		return !slices.ContainsFunc(all, func(c candidate) bool { return !c.value.Equal(all[0].value) })
	})
	for i := 0; i < len(fragments) && len(uses) > 0; i++ {
		for number, list := range lists(i) {
			items := reflect.ValueOf(list).Elem()
			kept := reflect.Zero(items.Type())
			for _, item := range items.Seq2() {
				if all := uses[keyOf(item)]; all == nil || j.winner(all, subject{noun: noun, name: keyOf(item)}).value.Interface() == number {
					kept = reflect.Append(kept, item)
				}
			}
			items.Set(kept)
		}
	}
}
