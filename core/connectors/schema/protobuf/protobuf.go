// Package protobuf reads and writes Protobuf values, with a schema from a .proto file or a schema registry. It
// needs no generated code. docs/schemas.md is the manual.
package protobuf

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/gust-stream/gust/core/connectors/schema"
	"github.com/gust-stream/gust/core/connectors/schema/internal/codec"
	"github.com/gust-stream/gust/internal/nearest"
)

// New returns a codec for Protobuf. It only checks the configuration: the file is read,
// and the registry is asked, where the tasks run.
func New(config schema.Config) (schema.Codec, error) {
	return codec.New(config, codec.Format{Name: "protobuf", Type: "PROTOBUF", Read: readFile, Compile: func(source *codec.Source) (codec.Schema, error) {
		return compile(source, config)
	}})
}

// parse compiles a file. It asks read for each file that is not built in, one at a time.
func parse(name string, read func(name string) (string, error)) (protoreflect.FileDescriptor, error) {
	find := protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		text, err := read(name)
		if own, found := builtIn[name]; err != nil && found {
			text, err = own, nil
		}
		if file := withExplicitEntries(name, text); file != nil {
			return protocompile.SearchResult{Proto: file}, nil
		}
		return protocompile.SearchResult{Source: strings.NewReader(text)}, err
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(find), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// readFile looks for an import at the root of files, and then beside the file.
func readFile(files fs.FS, name string) (*codec.Source, error) {
	read := func(imported string) (string, error) {
		text, err := fs.ReadFile(files, imported)
		if errors.Is(err, fs.ErrNotExist) && imported != name {
			text, err = fs.ReadFile(files, path.Join(path.Dir(name), imported))
		}
		return string(text), err
	}
	file, err := parse(name, read)
	if err != nil {
		return nil, err
	}
	return sourceOf(file, read, map[string]*codec.Source{}), nil
}

// sourceOf returns nil for a file that is built in.
func sourceOf(file protoreflect.FileDescriptor, read func(string) (string, error), seen map[string]*codec.Source) *codec.Source {
	if source := seen[file.Path()]; source != nil {
		return source
	}
	text, err := read(file.Path())
	if err != nil {
		return nil
	}
	source := &codec.Source{Name: file.Path(), Text: text}
	seen[file.Path()] = source
	for i := range file.Imports().Len() {
		if imported := sourceOf(file.Imports().Get(i), read, seen); imported != nil {
			source.Imports = append(source.Imports, imported)
		}
	}
	return source
}

// A compiled schema is a file. With a registry, each value says which of its messages it is.
type compiled struct {
	messages map[string]protoreflect.MessageDescriptor // messages is keyed by the result of indexesOf.
	indexed  bool
	// explicitEntries says that the file declares its maps' entries itself.
	explicitEntries bool

	chosen  protoreflect.MessageDescriptor // chosen is nil if err is set.
	indexes string
	err     error
}

func compile(source *codec.Source, config schema.Config) (codec.Schema, error) {
	texts := map[string]string{}
	_ = source.Walk(func(s *codec.Source) error { // It returns only this function's errors.
		texts[s.Name] = s.Text
		return nil
	})
	file, err := parse(source.Name, func(name string) (string, error) {
		if text, found := texts[name]; found {
			return text, nil
		}
		return "", fmt.Errorf("the import %q is not among the schema's references", name)
	})
	if err != nil {
		return nil, err
	}
	c := &compiled{messages: map[string]protoreflect.MessageDescriptor{}, indexed: config.Registry != ""}
	c.explicitEntries = withExplicitEntries(source.Name, source.Text) != nil
	c.index(file.Messages(), nil)
	c.choose(config.Message)
	if c.indexed {
		return c, nil // A schema that lacks the chosen message can still be read.
	}
	return c, c.err
}

// index numbers the messages as the file declares them. It skips the entries that its maps imply.
func (c *compiled) index(messages protoreflect.MessageDescriptors, outer []int64) {
	next := int64(0)
	for i := range messages.Len() {
		if m := messages.Get(i); c.explicitEntries || !m.IsMapEntry() {
			indexes := append(slices.Clip(outer), next)
			c.messages[indexesOf(indexes)] = m
			c.index(m.Messages(), indexes)
			next++
		}
	}
}

// indexesOf returns a count and the indexes, as zigzag varints. The first message has a short form.
func indexesOf(indexes []int64) string {
	if len(indexes) == 0 || slices.Equal(indexes, []int64{0}) {
		return "\x00"
	}
	encoded := binary.AppendVarint(nil, int64(len(indexes)))
	for _, index := range indexes {
		encoded = binary.AppendVarint(encoded, index)
	}
	return string(encoded)
}

// choose finds a message by its name, with or without the package. No name means the first.
func (c *compiled) choose(name string) {
	var names []string
	for _, indexes := range slices.Sorted(maps.Keys(c.messages)) {
		m := c.messages[indexes]
		if name == "" || name == string(m.FullName()) || string(m.ParentFile().Package())+"."+name == string(m.FullName()) {
			c.chosen, c.indexes = m, indexes
			return
		}
		names = append(names, string(m.FullName()))
	}
	c.err = codec.Configf("%w", nearest.Unknown("message", name, names))
}

func (c *compiled) Decode(data []byte) (any, error) {
	descriptor := c.chosen
	if c.indexed {
		var err error
		if descriptor, data, err = c.readIndexes(data); err != nil {
			return nil, err
		}
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := unmarshal(data, message); err != nil {
		return nil, fmt.Errorf("not a %s: %w", descriptor.FullName(), err)
	}
	return fromMessage(message, 0)
}

// unmarshal returns an error where the library panics, which is on a map entry whose second key has the wrong
// type. Otherwise that one value would fail its topology at every replay.
func unmarshal(data []byte, message proto.Message) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is malformed: %v", cause)
		}
	}()
	return proto.UnmarshalOptions{RecursionLimit: 2 * codec.MaxDepth}.Unmarshal(data, message)
}

var errIndexes = errors.New("the value does not say which message it is")

func (c *compiled) readIndexes(data []byte) (m protoreflect.MessageDescriptor, rest []byte, err error) {
	count, size := binary.Varint(data)
	if size <= 0 || count < 0 || count > codec.MaxDepth {
		return nil, nil, errIndexes
	}
	indexes, rest := make([]int64, count), data[size:]
	for i := range indexes {
		indexes[i], size = binary.Varint(rest)
		if size <= 0 {
			return nil, nil, errIndexes
		}
		rest = rest[size:]
	}
	m = c.messages[indexesOf(indexes)]
	if m == nil {
		return nil, nil, fmt.Errorf("the schema has no message at the indexes %v", indexes)
	}
	return m, rest, nil
}

func (c *compiled) Append(data []byte, value any) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	message := dynamicpb.NewMessage(c.chosen)
	if err := fillMessage(message, value, 0); err != nil {
		return nil, err
	}
	if c.indexed {
		data = append(data, c.indexes...)
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(data, message)
}
