// Package typescript declares, in TypeScript, what Go's types become in JSON.
// It works from the types themselves, since the calls are a table of generic functions that no reader of source follows.
package typescript

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A File gathers the declarations of the types that it is asked to spell.
type File struct {
	declared     map[string]reflect.Type
	declarations map[string]string
	constants    constants
	err          error
}

// NewFile returns an empty file.
func NewFile() *File {
	return &File{declared: map[string]reflect.Type{}, declarations: map[string]string{}, constants: constants{}}
}

// Text returns the declarations, in the order of their names.
func (f *File) Text() (string, error) {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(f.declarations)) {
		all = append(all, f.declarations[name])
	}
	return strings.Join(all, "\n"), f.err
}

// Spell returns the TypeScript for a type. A named struct is declared as an interface, and a named string type becomes
// the union of its constants. The constants of a named integer type are declared as an object.
func (f *File) Spell(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return f.Spell(t.Elem()) + " | null"
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()), kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "string"
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.String:
		return f.union(t)
	case kind >= reflect.Int && kind <= reflect.Float64:
		f.declareConstants(t)
		return "number"
	case kind == reflect.Slice, kind == reflect.Array:
		element := f.Spell(t.Elem())
		if strings.Contains(element, " | ") {
			element = "(" + element + ")"
		}
		return element + "[]"
	case kind == reflect.Map && t.Key().Kind() == reflect.String:
		return "Record<string, " + f.Spell(t.Elem()) + ">"
	case kind == reflect.Map:
		return "Record<number, " + f.Spell(t.Elem()) + ">"
	case kind == reflect.Struct && t.NumField() == 0:
		return "object"
	case kind == reflect.Struct && (t.Name() == "" || strings.Contains(t.Name(), "[")): // or an instance of a generic type
		return "{ " + strings.Join(f.fields(t), "; ") + " }"
	case kind == reflect.Struct:
		return f.declare(upper(t.Name()), t, func(name string) string {
			return fmt.Sprintf("export interface %s {\n  %s;\n}\n", name, strings.Join(f.fields(t), ";\n  "))
		})
	}
	f.err = errors.Join(f.err, fmt.Errorf("%s has no form in TypeScript", t))
	return "never"
}

func (f *File) declare(name string, t reflect.Type, text func(name string) string) string {
	if other := f.declared[name]; other == nil {
		f.declared[name] = t
		f.declarations[name] = "/** " + t.String() + " */\n" + text(name)
	} else if other != t {
		f.err = errors.Join(f.err, fmt.Errorf("%s and %s would both be %s: rename one", other, t, name))
	}
	return name
}

// fields lists a struct's fields, and then its columns, which cross as typed arrays.
func (f *File) fields(t reflect.Type) []string {
	fields := f.jsonFields(t)
	if columnar, ok := reflect.Zero(t).Interface().(interface{ Columns() map[string]any }); ok {
		columns := columnar.Columns()
		for _, name := range slices.Sorted(maps.Keys(columns)) {
			fields = append(fields, name+": "+upper(reflect.TypeOf(columns[name]).Elem().Kind().String())+"Array")
		}
	}
	return fields
}

// jsonFields gives a field without a tag its name in lower case. Only arguments may have one: Go reads any case.
func (f *File) jsonFields(t reflect.Type) (fields []string) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			f.Spell(field.Type)
			fields = append(fields, f.jsonFields(field.Type)...)
		case !field.IsExported() || name == "-":
		case strings.Contains(options, "omit"):
			fields = append(fields, cmp.Or(name, lower(field.Name))+"?: "+strings.TrimSuffix(f.Spell(field.Type), " | null"))
		default:
			fields = append(fields, cmp.Or(name, lower(field.Name))+": "+f.Spell(field.Type))
		}
	}
	return fields
}

func (f *File) union(t reflect.Type) string {
	values := []string{`""`}
	for _, c := range f.constantsOf(t) {
		if value := c.Val().ExactString(); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) == 1 {
		return "string"
	}
	return strings.Join(values, " | ")
}

func (f *File) declareConstants(t reflect.Type) {
	var entries []string
	for _, c := range f.constantsOf(t) {
		entries = append(entries, fmt.Sprintf("  %s: %s,\n", lower(c.Name()), c.Val()))
	}
	if entries != nil {
		f.declare(strings.Replace(t.String(), ".", "", 1), t, func(name string) string {
			return fmt.Sprintf("export const %s = {\n%s} as const;\n", name, strings.Join(entries, ""))
		})
	}
}

func upper(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
func lower(name string) string { return strings.ToLower(name[:1]) + name[1:] }
