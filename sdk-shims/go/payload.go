package tiebeam

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// Options holds a transform's options by name. A value is a string, a bool, a number, a []string,
// a map[string]string, an [ErrorHandling], or a pointer to one of them. Nil means the default.
type Options map[string]any

// ErrorHandling sends bad records to the output with this tag. Take that output with [Also].
type ErrorHandling struct {
	Output string
}

// A typed is a value in Beam's row encoding. The service is the one judge of which types fit.
type typed struct {
	fieldType *pipepb.FieldType
	encoded   []byte
}

var absolutePathOrURL = regexp.MustCompile(`^(/|[A-Za-z][A-Za-z0-9+.-]*://)`)

func buildPayload(e entry, options any) ([]byte, error) {
	values, err := optionValues(options)
	if err != nil {
		return nil, errorf("%s: %v", e.name, err)
	}
	folder, err := os.Getwd()
	if err != nil {
		return nil, errorf("%s: cannot find the current folder: %v", e.name, err)
	}
	fields := map[string]typed{}
	pathOptions := e.pathOptions
	if e.plugin == "tiebeam" && e.name == "query" {
		// Paths in its SQL are found only by the service.
		fields["working_directory"] = encodeString(folder)
		pathOptions = append(slices.Clone(pathOptions), "working_directory")
	}
	for name, value := range values {
		resolve := func(text string) string {
			if !slices.Contains(pathOptions, name) || text == "" || absolutePathOrURL.MatchString(text) {
				return text
			}
			// Joined as text: filepath would drop the trailing slash that makes a prefix a folder.
			return folder + "/" + text
		}
		given := reflect.Indirect(reflect.ValueOf(value))
		if !given.IsValid() {
			continue
		}
		if fields[name], err = encodeOption(given, resolve); err != nil {
			return nil, errorf("%s: option '%s' %v", e.name, name, err)
		}
	}
	row := encodeRow(fields)
	return proto.Marshal(&pipepb.SchemaTransformPayload{
		Identifier:          e.identifier,
		ConfigurationSchema: row.fieldType.GetRowType().Schema,
		ConfigurationRow:    row.encoded,
	})
}

// optionValues reads a struct by its `tiebeam:"NAME[,required]"` tags. A zero value is left out,
// unless it is required.
func optionValues(options any) (Options, error) {
	switch given := options.(type) {
	case nil:
		return nil, nil
	case Options:
		return given, nil
	case map[string]any:
		return given, nil
	}
	value := reflect.Indirect(reflect.ValueOf(options))
	if value.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the options must be a struct or tiebeam.Options, not %T", options)
	}
	values := Options{}
	for i := range value.NumField() {
		field := value.Type().Field(i)
		name, flag, _ := strings.Cut(field.Tag.Get("tiebeam"), ",")
		if name == "" || !field.IsExported() {
			return nil, fmt.Errorf("%T.%s must be exported and have a tiebeam tag", options, field.Name)
		}
		if flag == "required" || !value.Field(i).IsZero() {
			values[name] = value.Field(i).Interface()
		}
	}
	return values, nil
}

func encodeOption(value reflect.Value, resolve func(string) string) (typed, error) {
	switch given := value.Interface().(type) {
	case []string:
		return encodeList(given, resolve), nil
	case map[string]string:
		return encodeMap(given), nil
	case ErrorHandling:
		return encodeRow(map[string]typed{"output": encodeString(given.Output)}), nil
	}
	switch {
	case value.Kind() == reflect.String:
		return encodeString(resolve(value.String())), nil
	case value.Kind() == reflect.Bool && value.Bool():
		return atom(pipepb.AtomicType_BOOLEAN, []byte{1}), nil
	case value.Kind() == reflect.Bool:
		return atom(pipepb.AtomicType_BOOLEAN, []byte{0}), nil
	case value.CanInt():
		return atom(pipepb.AtomicType_INT64, binary.AppendUvarint(nil, uint64(value.Int()))), nil
	case value.CanUint() && value.Uint() <= math.MaxInt64:
		return atom(pipepb.AtomicType_INT64, binary.AppendUvarint(nil, value.Uint())), nil
	case value.CanUint():
		return typed{}, fmt.Errorf("is too large: %d", value.Uint())
	case value.CanFloat():
		bits := math.Float64bits(value.Float())
		return atom(pipepb.AtomicType_DOUBLE, binary.BigEndian.AppendUint64(nil, bits)), nil
	}
	return typed{}, fmt.Errorf("cannot be a value of type %v", value.Type())
}

func atom(kind pipepb.AtomicType, encoded []byte) typed {
	return typed{&pipepb.FieldType{TypeInfo: &pipepb.FieldType_AtomicType{AtomicType: kind}}, encoded}
}

func encodeString(text string) typed {
	return atom(pipepb.AtomicType_STRING, append(binary.AppendUvarint(nil, uint64(len(text))), text...))
}

func encodeList(items []string, resolve func(string) string) typed {
	encoded := binary.BigEndian.AppendUint32(nil, uint32(len(items)))
	for _, item := range items {
		encoded = append(encoded, encodeString(resolve(item)).encoded...)
	}
	array := &pipepb.ArrayType{ElementType: encodeString("").fieldType}
	return typed{&pipepb.FieldType{TypeInfo: &pipepb.FieldType_ArrayType{ArrayType: array}}, encoded}
}

func encodeMap(entries map[string]string) typed {
	encoded := binary.BigEndian.AppendUint32(nil, uint32(len(entries)))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		encoded = slices.Concat(encoded, encodeString(key).encoded, encodeString(entries[key]).encoded)
	}
	text := encodeString("").fieldType
	mapType := &pipepb.MapType{KeyType: text, ValueType: text}
	return typed{&pipepb.FieldType{TypeInfo: &pipepb.FieldType_MapType{MapType: mapType}}, encoded}
}

func encodeRow(fields map[string]typed) typed {
	const emptyNullBitmap = 0
	encoded := bytes.NewBuffer(binary.AppendUvarint(nil, uint64(len(fields))))
	encoded.WriteByte(emptyNullBitmap)
	schema := &pipepb.Schema{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		schema.Fields = append(schema.Fields, &pipepb.Field{Name: name, Type: fields[name].fieldType})
		encoded.Write(fields[name].encoded)
	}
	row := &pipepb.FieldType_RowType{RowType: &pipepb.RowType{Schema: schema}}
	return typed{&pipepb.FieldType{TypeInfo: row}, encoded.Bytes()}
}
