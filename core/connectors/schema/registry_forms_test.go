package schema_test

import (
	"testing"

	"github.com/gust-stream/gust/core/connectors/schema"
	"github.com/gust-stream/gust/core/connectors/schema/avro"
	"github.com/gust-stream/gust/core/connectors/schema/protobuf"
	"github.com/gust-stream/gust/internal/testing/registrytest"
)

// Confluent's registry gave this form to the maps of generated classes until late 2024.
func TestAMapMayBeSpelledOutAsItsEntries(t *testing.T) {
	r, task := registrytest.Start(t), newTask(t)
	id := r.Add(stored{Subject: "s", Type: "PROTOBUF", Text: `syntax = "proto3"; package shop;
		import "google/protobuf/timestamp.proto";
		message Order {
			repeated .shop.Order.ItemCountsEntry item_counts = 1;
			optional .google.protobuf.Timestamp at = 2;
			message ItemCountsEntry { option map_entry = true; string key = 1; int64 value = 2; }
			message Line { bool gift = 1; }
		}`})
	codec := must(protobuf.New(schema.Config{Registry: r.URL, Subject: "s"}))
	wantRoundTrip(t, task, codec, withID(id, "\x00\x0a\x07\x0a\x03tea\x10\x02"), `{"at":null,"item_counts":{"tea":2}}`)
	// Such an entry has an index, as any other message that the text declares.
	if got, err := decodeJSON(task, codec, withID(id, varints(2, 0, 1)+"\x08\x01")); err != nil || got != `{"gift":true}` {
		t.Errorf("got %s, %v", got, err)
	}
}

// A registry does not check defaults unless it is told to, and Avro 1.12 allows one of any branch.
func TestADefaultNeedNotFitItsFieldsFirstType(t *testing.T) {
	r, task := registrytest.Start(t), newTask(t)
	id := r.Add(stored{Subject: "s", Text: `{"type": "record", "name": "Order", "fields": [
		{"name": "note", "type": ["string", "null"], "default": null},
		{"name": "count", "type": "int", "default": 3},
		{"name": "name", "type": "string", "default": null},
		{"name": "lines", "type": {"type": "array", "items": ["null", {"type": "record", "name": "Line", "fields": [
			{"name": "unit", "type": ["null", "string"], "default": "kg"}]}]}}]}`})
	codec := must(avro.New(schema.Config{Registry: r.URL, Subject: "s"}))
	data := withID(id, varints(1, 3, 1)+"a"+varints(1, 1, 1, 2)+"kg"+varints(0))
	wantRoundTrip(t, task, codec, data, `{"count":3,"lines":[{"unit":"kg"}],"name":"a","note":null}`)
	if got, err := encode(task, codec, object{"name": "a", "lines": []any{object{}}}); err != nil || got != data {
		t.Errorf("with the defaults: got %x, %v; want %x", got, err, data)
	}
	_, err := encode(task, codec, object{"lines": []any{}})
	wantError(t, err, deadLetter, `field "name": it is missing or null`)
}

// Kafka Connect makes namespaces from the names of servers and topics.
func TestANamespaceMayHaveAHyphen(t *testing.T) {
	codec := avroOf(`{"type": "record", "name": "Envelope", "namespace": "db-1.shop", "fields": [
		{"name": "before", "type": ["null", {"type": "record", "name": "Value", "fields": [
			{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}]}]},
		{"name": "after", "type": ["null", "db-1.shop.Value"]}]}`)
	wantRoundTrip(t, newTask(t), codec, varints(0, 1, 1000), `{"after":{"at":"1970-01-01T00:00:01Z"},"before":null}`)
}
