package components

import (
	"cmp"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/core/registry"
)

type kafkaOptions struct {
	Address string `required:"true" doc:"the address, such as kafka://127.0.0.1:9092/posts, with the options in docs/kafka.md"`
}

func (o kafkaOptions) parse() (kafka.Address, error) {
	address, err := kafka.Parse(o.Address)
	if err != nil {
		return address, optionError("address", "%w", err)
	}
	return address, nil
}

func kafkaSource(o kafkaOptions, _ *registry.Site) (core.SpoutSpec, error) {
	address, err := o.parse()
	return kafka.Spout(address), err
}

type kafkaSinkOptions struct {
	kafkaOptions
	Key     string         `doc:"the field that holds the record's key; by default there is none"`
	Value   string         `doc:"the field that holds the record's value; by default it is a JSON object"`
	Fields  []string       `doc:"what that object holds; by default, the input's fields"`
	Headers registry.Pairs `doc:"fields to write as headers, or a map from header to field"`
	Format  string         `default:"json" oneof:"json,avro,protobuf" doc:"the format of the value; see docs/schemas.md"`
	schemaOptions
	Subject string `doc:"the subject of the schema in the registry; by default, TOPIC-value"`
}

func kafkaSink(o kafkaSinkOptions, at *registry.Site) (core.BoltSpec, error) {
	address, err := o.parse()
	switch {
	case err != nil:
		return core.BoltSpec{}, err
	case len(address.Topics()) != 1:
		return core.BoltSpec{}, optionError("address", "a sink writes to one topic, not to %q", address.Topics())
	case o.Value != "" && len(o.Fields) > 0:
		return core.BoltSpec{}, optionError("fields", `give this or "value", not both`)
	case o.Format == "json" && (o.schemaOptions != schemaOptions{} || o.Subject != ""):
		return core.BoltSpec{}, optionError("format", "a schema or a registry needs avro or protobuf")
	}
	fields, err := chosen(at, o.Fields)
	err = cmp.Or(err, needIfSet(at, "key", o.Key), needIfSet(at, "value", o.Value), at.Need("headers", valuesOf(o.Headers)...))
	if o.Format == "json" {
		return o.bolt(address, func(_ *core.Task, in *core.Tuple) (core.Value, error) {
			if o.Value != "" {
				return in.Get(o.Value), nil
			}
			return valueOf(objectOf(fields, pick(nil, in, fields))), nil
		}), err
	}
	if o.Registry != "" {
		o.Subject = cmp.Or(o.Subject, address.Topics()[0]+"-value")
	}
	codec, codecErr := o.codec(o.Format, o.Subject, at)
	return o.loading(codec, at, o.bolt(address, func(t *core.Task, in *core.Tuple) (core.Value, error) {
		if o.Value == "" {
			object := make(map[string]core.Value, len(fields))
			for _, name := range fields {
				object[name] = in.Get(name)
			}
			return codec.Encode(t, object)
		}
		if value := in.Get(o.Value); !value.IsNull() {
			return codec.Encode(t, value)
		}
		return core.Value{}, nil // This is a tombstone.
	})), cmp.Or(err, codecErr)
}

func (o kafkaSinkOptions) bolt(address kafka.Address, value func(*core.Task, *core.Tuple) (core.Value, error)) core.BoltSpec {
	return kafka.MessageBolt(address, func(t *core.Task, in *core.Tuple) (kafka.Message, error) {
		v, err := value(t, in)
		return kafka.Message{Key: in.Get(o.Key), Value: v, Headers: kafkaHeaders(in, o.Headers)}, err
	})
}

func kafkaHeaders(in *core.Tuple, pairs registry.Pairs) map[string]core.Value {
	if len(pairs) == 0 {
		return nil
	}
	headers := make(map[string]core.Value, len(pairs))
	for _, p := range pairs {
		headers[p.Name] = in.Get(p.Value)
	}
	return headers
}

func registerKafka(r *registry.Registry) {
	registry.Spout(r, "kafka-source", "Reads Kafka topics. Emits topic, partition, offset, time, key, value and tombstone, and with ?headers, headers.", kafkaSource)
	registry.Bolt(r, "kafka-sink", "Writes a record to a Kafka topic for each tuple.", kafkaSink)
	registry.Bolt(r, avroClass, "Parses an Avro value into fields, by a schema file or a registry.", schemaParser(avroClass))
	registry.Bolt(r, protobufClass, "Parses a Protobuf value into fields, by a schema file or a registry.", schemaParser(protobufClass))
}
