// Package codec is the part of a schema.Codec that is the same for every format: schema files, the registry,
// the prefix of a value, and the handling of errors.
package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/schema"
)

const (
	cachedSchemas = 1000
	// A value from a registry's client starts with a zero byte and its schema's id.
	prefixBytes = 5
)

// A Source is the text of a schema.
type Source struct {
	Name, Text string
	Imports    []*Source
}

// Walk calls visit once for each source, after the sources that it imports.
func (s *Source) Walk(visit func(*Source) error) error { return s.walk(visit, map[*Source]bool{}) }

func (s *Source) walk(visit func(*Source) error, seen map[*Source]bool) error {
	if seen[s] {
		return nil
	}
	seen[s] = true
	for _, imported := range s.Imports {
		if err := imported.walk(visit, seen); err != nil {
			return err
		}
	}
	return visit(s)
}

// A Format is Avro or Protobuf.
type Format struct {
	// Name starts each error, and Type is the registry's name for the format.
	Name, Type string
	// Read reads a schema file and what it imports.
	Read    func(files fs.FS, name string) (*Source, error)
	Compile func(*Source) (Schema, error)
}

// A Schema converts between bytes and the forms that core.Value's Any returns.
type Schema interface {
	Decode(data []byte) (any, error)
	Append(data []byte, value any) ([]byte, error)
}

// A ConfigError is an error in the configuration, and not in a value.
type ConfigError struct{ error }

// Configf returns a [ConfigError].
func Configf(format string, args ...any) error { return ConfigError{fmt.Errorf(format, args...)} }

type codec struct {
	config   schema.Config
	format   Format
	registry *registry // registry is nil if none is configured.
	file     func() (compiled, error)
	byID     *lru.Cache[uint32, compiled]
	writer   atomic.Pointer[compiled] // writer is nil until the registry has given the id of the writer's schema.
}

type compiled struct {
	Schema
	source *Source
	id     uint32
	err    error // err is set if the registry's schema cannot be used.
}

// New checks a configuration. It does no I/O.
func New(config schema.Config, format Format) (schema.Codec, error) {
	c := &codec{config: config, format: format}
	c.file = sync.OnceValues(c.readFile)
	c.byID, _ = lru.New[uint32, compiled](cachedSchemas) // Only a size below 1 fails.
	var err error
	switch {
	case config.Registry != "":
		c.registry, err = newRegistry(config)
	case config.File == "":
		err = errors.New("give a schema file or a registry")
	case config.Subject+config.User+config.PasswordEnv != "":
		err = errors.New("a subject, a user or a password needs a registry")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", format.Name, err)
	}
	return c, nil
}

func (c *codec) readFile() (file compiled, err error) {
	files, name := c.config.FS, c.config.File
	if files == nil {
		files, name = os.DirFS(filepath.Dir(name)), filepath.Base(name)
	}
	file.source, err = c.format.Read(files, name)
	if err == nil {
		file.Schema, err = c.format.Compile(file.source)
	}
	if err != nil {
		return file, Configf("schema file %s: %w", c.config.File, err)
	}
	return file, nil
}

func (c *codec) Load() error {
	if c.config.File == "" {
		return nil
	}
	_, err := c.file()
	return c.classify(err)
}

// classify marks an error as fatal or as a rejection, which tells the engine what to do.
func (c *codec) classify(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", c.format.Name, err)
	if errors.As(err, new(ConfigError)) {
		return core.Fatal(err)
	}
	return core.Reject(err)
}

func (c *codec) Decode(t *core.Task, data string, dst any) error {
	decoded, err := c.decode(t, []byte(data))
	if err != nil {
		return c.classify(err)
	}
	if plain, ok := dst.(*any); ok {
		*plain = decoded
		return nil
	}
	value, err := core.ValueOf(decoded)
	if err == nil {
		err = value.Decode(dst)
	}
	return c.classify(err)
}

func (c *codec) decode(t *core.Task, data []byte) (any, error) {
	prefixed := len(data) >= prefixBytes && data[0] == 0
	if c.registry == nil {
		file, err := c.file()
		if err != nil {
			return nil, err
		}
		value, err := file.Decode(data)
		if err != nil && prefixed {
			err = fmt.Errorf("%w; it may start with a schema's id, which needs a registry", err)
		}
		return value, err
	}
	if !prefixed {
		return nil, errors.New("the value does not start with a zero byte and a schema's id, as a registry's clients write it")
	}
	s, err := c.schemaOf(t, binary.BigEndian.Uint32(data[1:]))
	if err != nil {
		return nil, err
	}
	value, err := s.Decode(data[prefixBytes:])
	if err != nil {
		return nil, fmt.Errorf("by schema %d: %w", s.id, err)
	}
	return value, nil
}

// schemaOf returns the schema with an id. It does not cache a missing id, since the registry may get it later.
func (c *codec) schemaOf(t *core.Task, id uint32) (compiled, error) {
	s, cached := c.byID.Get(id)
	if cached {
		return s, s.err
	}
	stored, err := c.registry.byID(t, id)
	if err != nil {
		return s, err
	}
	stored.ID = id
	if s, err = c.compile(t, stored); err != nil {
		return s, err
	}
	c.byID.Add(id, s)
	return s, s.err
}

// compile fetches a stored schema's references, and compiles it. An error in the schema itself goes into s.err.
func (c *codec) compile(t *core.Task, stored storedSchema) (s compiled, err error) {
	s.id = stored.ID
	if kind := cmp.Or(stored.Type, "AVRO"); kind != c.format.Type {
		s.err = fmt.Errorf("schema %d is %s, not %s", s.id, kind, c.format.Type)
		return s, nil
	}
	if s.source, err = c.registry.resolve(t, fmt.Sprintf("schema-%d", s.id), stored, map[reference]*Source{}); err != nil {
		return s, fmt.Errorf("schema %d: %w", s.id, err)
	}
	if s.Schema, err = c.format.Compile(s.source); err != nil {
		s.err = fmt.Errorf("schema %d: %w", s.id, err)
	}
	return s, nil
}

func (c *codec) Encode(t *core.Task, value any) (core.Value, error) {
	s, err := c.writerSchema(t)
	if err != nil {
		return core.Value{}, c.classify(ConfigError{err})
	}
	converted, err := core.ValueOf(value)
	if err != nil {
		return core.Value{}, c.classify(err)
	}
	data := make([]byte, 0, 128)
	if c.registry != nil {
		data = binary.BigEndian.AppendUint32(append(data, 0), s.id)
	}
	if data, err = s.Append(data, converted.Any()); err != nil {
		return core.Value{}, c.classify(err)
	}
	return core.ValueOf(data)
}

// writerSchema returns the schema to write with. It chooses once, so that all tasks of a process use the same
// version.
func (c *codec) writerSchema(t *core.Task) (s compiled, err error) {
	if c.registry == nil {
		return c.file()
	}
	if known := c.writer.Load(); known != nil {
		return *known, nil
	}
	switch {
	case c.config.Subject == "":
		err = errors.New("writing with a registry needs a subject, such as TOPIC-value")
	case c.config.File == "":
		s, err = c.latest(t)
	default:
		s, err = c.registerFile(t)
	}
	if err != nil {
		return s, err
	}
	c.writer.CompareAndSwap(nil, new(s))
	return *c.writer.Load(), nil
}

func (c *codec) latest(t *core.Task) (compiled, error) {
	stored, err := c.registry.latest(t, c.config.Subject)
	if err != nil {
		return compiled{}, err
	}
	s, err := c.compile(t, stored)
	return s, cmp.Or(err, s.err)
}

// registerFile registers each import under its own name, as Confluent's clients do.
func (c *codec) registerFile(t *core.Task) (compiled, error) {
	file, err := c.file()
	if err != nil {
		return file, err
	}
	versions := map[*Source]int{}
	err = file.source.Walk(func(s *Source) error {
		subject, wanted := s.Name, storedSchema{Type: c.format.Type, Text: s.Text}
		if s == file.source {
			subject = c.config.Subject
		}
		for _, imported := range s.Imports {
			wanted.References = append(wanted.References, reference{imported.Name, imported.Name, versions[imported]})
		}
		stored, err := c.registry.register(t, subject, wanted)
		versions[s] = stored.Version
		file.id = stored.ID
		return err
	})
	return file, err
}
