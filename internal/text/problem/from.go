package problem

import (
	"errors"
	"io/fs"
)

// From returns the problems in err. An error of another type is one of kind Failed.
func From(err error) List {
	if err == nil {
		return nil
	}
	if list, ok := errors.AsType[List](err); ok {
		return list
	}
	if one, ok := errors.AsType[Problem](err); ok {
		return List{one}
	}
	return List{New(Failed, Pos{}, "%v", err)}
}

// Cause drops the file's name from an error, for a message that gives its own.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
