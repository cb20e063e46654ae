// Package avro reads and writes Avro values, with a schema from an .avsc file or a schema registry.
// docs/schemas.md is the manual.
package avro

import (
	"errors"
	"fmt"
	"io/fs"

	hamba "github.com/hamba/avro/v2"

	"github.com/gust-stream/gust/core/connectors/schema"
	"github.com/gust-stream/gust/core/connectors/schema/internal/codec"
)

// New returns a codec for Avro. It only checks the configuration: the file is read,
// and the registry is asked, where the tasks run.
func New(config schema.Config) (schema.Codec, error) {
	if config.Message != "" {
		return nil, errors.New("avro: only Protobuf has a message to choose")
	}
	return codec.New(config, codec.Format{Name: "avro", Type: "AVRO", Read: readFile, Compile: compile})
}

func readFile(files fs.FS, name string) (*codec.Source, error) {
	text, err := fs.ReadFile(files, name)
	return &codec.Source{Name: name, Text: string(text)}, err
}

// A compiled schema is hamba's, but this package walks the values itself. Hamba's generic reader allocates
// memory for any length that a value claims, and has no limit on nesting.
type compiled struct{ root hamba.Schema }

func compile(source *codec.Source) (codec.Schema, error) {
	// Hamba's shared cache would mix up two versions of a named type.
	var c compiled
	names := new(hamba.SchemaCache)
	err := source.Walk(func(s *codec.Source) (err error) {
		c.root, err = hamba.ParseWithCache(s.Text, "", names)
		if err != nil {
			c.root, err = hamba.ParseWithCache(relaxed(s.Text), "", names)
		}
		if err != nil {
			return fmt.Errorf("not a valid schema: %.300s", err.Error())
		}
		return nil
	})
	return c, err
}

// named returns the type that a reference stands for, and any other type unchanged.
func named(s hamba.Schema) hamba.Schema {
	if ref, ok := s.(*hamba.RefSchema); ok {
		return ref.Schema()
	}
	return s
}

func decimalOf(s hamba.Schema) (d *hamba.DecimalLogicalSchema) {
	if typed, ok := s.(hamba.LogicalTypeSchema); ok {
		d, _ = typed.Logical().(*hamba.DecimalLogicalSchema)
	}
	return d
}
