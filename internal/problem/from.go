package problem

import "errors"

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
