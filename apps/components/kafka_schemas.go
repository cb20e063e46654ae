package components

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/schema"
	"github.com/gust-stream/gust/core/connectors/schema/avro"
	"github.com/gust-stream/gust/core/connectors/schema/protobuf"
	"github.com/gust-stream/gust/core/registry"
)

const avroClass, protobufClass = "avro", "protobuf"

type schemaOptions struct {
	Schema      string `doc:"an .avsc or a .proto file, in the topology's resources or by its absolute path"`
	Message     string `doc:"which Protobuf message of the schema; by default, the first"`
	Registry    string `doc:"the URL of a schema registry, such as http://127.0.0.1:8081"`
	User        string `doc:"the user name for the registry"`
	PasswordEnv string `doc:"the environment variable that holds that user's password; by default, GUST_REGISTRY_PASSWORD"`
}

func (o schemaOptions) codec(format, subject string, at *registry.Site) (schema.Codec, error) {
	config := schema.Config{File: o.Schema, Message: o.Message, Registry: o.Registry, Subject: subject, User: o.User, PasswordEnv: o.PasswordEnv}
	if o.inResources() {
		if !filepath.IsLocal(o.Schema) {
			return nil, optionError("schema", "%s is outside the topology's resources", o.Schema)
		}
		config.FS, config.File = os.DirFS(at.Resources), filepath.ToSlash(filepath.Clean(o.Schema))
	}
	if format == avroClass {
		return avro.New(config)
	}
	return protobuf.New(config)
}

func (o schemaOptions) inResources() bool { return o.Schema != "" && !filepath.IsAbs(o.Schema) }

// loading makes a bolt read its schema file when it opens. The file cannot be read earlier, since a build may
// do no I/O.
func (o schemaOptions) loading(codec schema.Codec, at *registry.Site, spec core.BoltSpec) core.BoltSpec {
	open := spec.Open
	lacksResources := o.inResources() && at.Resources == ""
	spec.Open = func(t *core.Task) (core.Bolt, error) {
		if lacksResources {
			return core.Bolt{}, core.Fatal(fmt.Errorf("the topology has no resources: put %s in a folder resources beside its file", o.Schema))
		}
		if err := codec.Load(); err != nil {
			return core.Bolt{}, err
		}
		return open(t)
	}
	return spec
}

type schemaParserOptions struct {
	Fields registry.Pairs `required:"true" doc:"fields of the schema, or a map from field to a path such as customer.name or items.0; a lone dot is the whole value"`
	schemaOptions
	parserOptions
}

func schemaParser(format string) func(schemaParserOptions, *registry.Site) (core.BoltSpec, error) {
	return func(o schemaParserOptions, at *registry.Site) (core.BoltSpec, error) {
		switch {
		case o.Registry != "" && o.Schema != "":
			return core.BoltSpec{}, optionError("schema", `give this or "registry", not both: a registry's values name their own schemas`)
		case o.Registry != "" && o.Message != "":
			return core.BoltSpec{}, optionError("message", "a registry's values name their own messages")
		}
		codec, err := o.codec(format, "", at)
		if err != nil {
			return core.BoltSpec{}, err
		}
		typed := namesOf(o.Types)
		spec, err := parser(o.parserOptions, at, namesOf(o.Fields), func(t *core.Task) splitter {
			return func(in *core.Tuple, text string, cells []any) error {
				var value any
				// A tombstone has no value, so its fields are null.
				if text != "" || o.Input == "key" || in.Get("tombstone").Any() != true {
					if err := codec.Decode(t, text, &value); err != nil {
						return err
					}
				}
				for i, f := range o.Fields {
					cells[i] = valueAt(value, f.Value)
					// A type converts a cell's JSON, which for a time has quotes.
					if at, isTime := cells[i].(time.Time); isTime && slices.Contains(typed, f.Name) {
						cells[i] = at.Format(time.RFC3339Nano)
					}
				}
				return nil
			}
		})
		return o.loading(codec, at, spec), err
	}
}

// valueAt follows a path through maps and lists. It returns nil if nothing is there.
func valueAt(value any, path string) any {
	if path == "." || path == "" {
		return value
	}
	first, rest, _ := strings.Cut(path, ".")
	switch x := value.(type) {
	case map[string]any:
		if whole, found := x[path]; found {
			return whole
		}
		return valueAt(x[first], rest)
	case []any:
		if i, err := strconv.Atoi(first); err == nil && i >= 0 && i < len(x) {
			return valueAt(x[i], rest)
		}
	}
	return nil
}
