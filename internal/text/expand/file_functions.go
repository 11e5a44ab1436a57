package expand

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// fileName checks the argument of a function that reads a file.
func (s *state) fileName(v value) (string, error) {
	switch {
	case s.files == nil:
		return "", errors.New("only a template file can use this function, not a setting; move it to a template")
	case v.origin&Secret != 0:
		return "", errors.New("a secret cannot be used as a file name")
	}
	s.steps += 1000
	return v.text()
}

func secret(s *state, a []value) (value, error) {
	name, err := s.fileName(a[0])
	if err != nil {
		return value{}, err
	}
	text, err := s.files.Secret(name)
	return value{v: text, origin: Secret}, err
}

// include runs another file within the limits of this run. The file sees the
// machine, or else the second argument.
func include(s *state, a []value) (value, error) {
	name, err := s.fileName(a[0])
	if err != nil {
		return value{}, err
	}
	if s.depth >= maxDepth {
		return value{}, fmt.Errorf("files include each other deeper than the limit of %d; look for a file that includes itself", maxDepth)
	}
	dot := value{v: s.data, root: true}
	if len(a) == 2 {
		dot = a[1]
	}
	var parts []Part
	t, err := s.files.Include(name)
	if err == nil {
		inner := state{Tally: s.Tally, template: t, files: s.files, data: s.data, depth: s.depth + 1}
		var out *Output
		if out, err = inner.execute(dot); err == nil {
			parts, err = out.Split(out.Text)
		}
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return value{}, e.in(name)
	}
	var text strings.Builder
	result := value{included: &[]Value{}}
	for _, p := range parts {
		part := *cmp.Or(p.Value, &Value{Text: p.Text})
		text.WriteString(part.Text)
		*result.included, result.origin = append(*result.included, part), result.origin|part.Origin
	}
	if result.v = text.String(); len(parts) == 0 {
		result.included = nil // an empty file is one empty value
	}
	return result, err
}

// in returns a copy of the errors with the name of the included file that they are in.
func (e *Error) in(name string) *Error {
	if e == nil {
		return nil
	}
	named := *e
	named.Included, named.Next = cmp.Or(e.Included, name), e.Next.in(name)
	return &named
}
