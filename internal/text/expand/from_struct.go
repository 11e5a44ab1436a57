package expand

import (
	"reflect"
	"strings"
	"sync"
)

// Tree turns a struct, or a pointer to one, into the Data that its JSON form would give.
func Tree(v any) Data {
	data, _ := toData(reflect.ValueOf(v)).(Data)
	return data
}

type field struct {
	name     string
	index    []int
	optional bool
}

var fieldsByType sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields = append(fields, field{name, f.Index, strings.Contains(options, "omit")})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func toData(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return toData(v.Elem())
	case reflect.Struct:
		fields := fieldsOf(v.Type())
		data := make(Data, len(fields))
		for _, f := range fields {
			item := v.FieldByIndex(f.index)
			if f.optional && (item.IsZero() || item.Kind() == reflect.Slice && item.Len() == 0) {
				continue
			}
			if n := toData(item); n != nil {
				data[f.name] = n
			}
		}
		return data
	case reflect.Map:
		data := make(Data, v.Len())
		for key, item := range v.Seq2() {
			data[key.String()] = toData(item)
		}
		return data
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = toData(v.Index(i))
		}
		return items
	case reflect.String:
		return v.String()
	case reflect.Bool:
		return v.Bool()
	case reflect.Int, reflect.Int64:
		return v.Int()
	case reflect.Uint64:
		return v.Uint()
	}
	return nil
}
