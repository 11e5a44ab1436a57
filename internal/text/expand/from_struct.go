package expand

import (
	"reflect"
	"strings"
	"sync"

	"example.com/piezo/internal/text/yamldoc"
)

// Tree turns a struct, or a pointer to one, into the Data that its JSON form would give.
func Tree(v any) Data {
	data, _ := toData(reflect.ValueOf(v)).(Data)
	return data
}

type structField struct {
	key      string
	index    []int
	optional bool
}

var fieldsByType sync.Map // reflect.Type to []structField

func fieldsOf(t reflect.Type) []structField {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]structField)
	}
	var fields []structField
	for key, f := range (&yamldoc.Format{Tag: "json"}).Fields(t) {
		if key != "-" {
			fields = append(fields, structField{key, f.Index, strings.Contains(f.Tag.Get("json"), ",omit")})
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
		data := make(Data, min(len(fields), 14)) // most optional fields are empty
		for _, f := range fields {
			item := v.FieldByIndex(f.index)
			if f.optional && (item.IsZero() || item.Kind() == reflect.Slice && item.Len() == 0) {
				continue
			}
			if n := toData(item); n != nil {
				data[f.key] = n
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
