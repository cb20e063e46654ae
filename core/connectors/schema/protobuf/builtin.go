package protobuf

import "google.golang.org/protobuf/reflect/protoreflect"

// builtIn declares the files that a registry's schemas import without listing a reference, in addition to
// Google's well-known types.
var builtIn = map[string]string{
	"confluent/meta.proto": `syntax = "proto3"; package confluent;
		import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"google/type/date.proto": `syntax = "proto3"; package google.type;
		message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto": `syntax = "proto3"; package google.type;
		message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"google/type/money.proto": `syntax = "proto3"; package google.type;
		message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
}

// A form says which plain value a message stands for.
type form int

const (
	objectForm form = iota
	timeForm
	decimalForm
	wrapperForm
)

// formOf returns a message's form. It also checks the fields, since any file may declare a message with a
// well-known name.
func formOf(m protoreflect.MessageDescriptor) form {
	switch {
	case m.FullName() == "google.protobuf.Timestamp" && hasFields(m, protoreflect.Int64Kind, protoreflect.Int32Kind):
		return timeForm
	case m.FullName() == "confluent.type.Decimal" && hasFields(m, protoreflect.BytesKind, protoreflect.Uint32Kind, protoreflect.Int32Kind):
		return decimalForm
	case m.ParentFile().Path() == "google/protobuf/wrappers.proto" && m.Fields().Len() == 1 && m.Fields().Get(0).Message() == nil:
		return wrapperForm
	}
	return objectForm
}

func hasFields(m protoreflect.MessageDescriptor, kinds ...protoreflect.Kind) bool {
	if m.Fields().Len() != len(kinds) {
		return false
	}
	for i, kind := range kinds {
		if f := m.Fields().Get(i); f.Kind() != kind || f.IsList() {
			return false
		}
	}
	return true
}
