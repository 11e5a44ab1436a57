package expand

import (
	"reflect"
	"strings"

	"example.com/piezo/internal/text/yamldoc"
)

// Tree turns a struct, or a pointer to one, into the Data that its JSON form would give.
func Tree(v any) Data {
	data, _ := toData(reflect.ValueOf(v)).(Data)
	return data
}

var jsonFormat = yamldoc.Format{Tag: "json"}

func toData(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return toData(v.Elem())
	case reflect.Struct:
		fields := jsonFormat.Fields(v.Type())
		data := make(Data, len(fields))
		for key, f := range fields {
			item := v.FieldByIndex(f.Index)
			empty := item.IsZero() || item.Kind() == reflect.Slice && item.Len() == 0
			if key == "-" || empty && strings.Contains(string(f.Tag), ",omit") {
				continue
			}
			if n := toData(item); n != nil {
				data[key] = n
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
