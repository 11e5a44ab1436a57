package match

import (
	"reflect"
	"slices"

	"example.com/piezo/inspect"
)

// Partitions returns one view of a disk for each partition that has a signature. In each
// view, fs_type and the other facts of a volume are those of the partition.
func (s *Subject) Partitions() []*Subject {
	disk, _ := reflect.TypeAssert[inspect.Disk](s.data)
	var views []*Subject
	for _, p := range disk.Partitions {
		if !reflect.ValueOf(p.Volume).IsZero() {
			disk.Volume = p.Volume
			views = append(views, newSubject(Disk, reflect.ValueOf(disk), s.reading))
		}
	}
	return views
}

// Find returns the disk, or else the view of one of its partitions, for which the match holds. It returns nil if there is none.
func (m Match) Find(disk *Subject) *Subject { return m.conditions.find(disk) }

func (m allOf) find(disk *Subject) *Subject {
	if m.holds(disk) {
		return disk
	}
	views := disk.Partitions()
	if i := slices.IndexFunc(views, m.holds); i >= 0 {
		return views[i]
	}
	return nil
}
