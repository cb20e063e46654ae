package lookup

import (
	"context"
	"errors"
	"fmt"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/async"
)

// Output describes the tuples that an [Enrich] bolt emits. The connectors' lookups also use it.
type Output struct {
	// Pass names the input's fields to pass on. Add lists the fields to emit after them.
	Pass []string
	Add  []Field
}

// A Field is a part of a service's answer that is added to a tuple.
type Field struct {
	Name string
	// Path says where the part is in the answer. In JSON it is a key, or a path such as user.name or tags.0.
	// The default is Name, and "." means the whole answer.
	Path string
	// Convert, if set, converts the part to the field's type. The part is nil if the answer lacks it. An error
	// makes the tuple a dead letter. Convert runs on many goroutines at once.
	Convert func(part any) (core.Value, error)
}

// A Client connects one task of an [Enrich] bolt to a service.
type Client[K comparable] struct {
	// Key returns the key to look up for a tuple. An error has the same effect as an error from Execute, except
	// for [ErrNotFound].
	Key func(*core.Tuple) (K, error)
	// Call returns one part for each field in [Output.Add], in any form that [core.ValueOf] accepts.
	Call func(context.Context, K) (parts []any, err error)
	// Close, if set, is called after the calls are cancelled.
	Close func() error
}

// Enrich returns a lookup for tuples that have no Go type. Use it to build a connector or a YAML component.
// reads names the fields of the key, and connect runs once for each task.
func Enrich[K comparable](reads []string, connect func(*core.Task) (Client[K], error), output Output, options Options) core.BoltSpec {
	var emitted []core.Field
	for _, name := range output.Pass {
		emitted = append(emitted, core.Field{Name: name})
	}
	for _, f := range output.Add {
		emitted = append(emitted, core.Field{Name: f.Name})
	}
	streams := []core.Stream{{Name: core.DefaultStream, Fields: emitted}}
	return core.BoltSpec{Reads: async.Reads(reads, output.Pass), Streams: streams, Open: func(t *core.Task) (core.Bolt, error) {
		b, err := open[K, core.Values, core.Values](t, options)
		if err != nil {
			return core.Bolt{}, err
		}
		client, err := connect(t)
		if err != nil {
			return core.Bolt{}, errors.Join(err, b.runner.Close())
		}
		e := enricher[K]{b, client, output}
		return core.Bolt{Execute: e.execute, Close: e.close}, nil
	}}
}

type enricher[K comparable] struct {
	*bolt[K, core.Values, core.Values]
	client Client[K]
	output Output
}

func (e enricher[K]) execute(in *core.Tuple) error {
	key, err := e.client.Key(in)
	switch {
	case err == nil:
		e.add(key, func(ctx context.Context) (core.Values, error) { return e.call(ctx, key) }, e.merge)
	case errors.Is(err, ErrNotFound):
		e.add(key, nil, e.merge)
	default:
		return err
	}
	return nil
}

func (e enricher[K]) call(ctx context.Context, key K) (core.Values, error) {
	parts, err := e.client.Call(ctx, key)
	if err != nil {
		return nil, err
	}
	if len(parts) != len(e.output.Add) {
		return nil, core.Fatal(fmt.Errorf("lookup: Call returned %d parts for %d fields", len(parts), len(e.output.Add)))
	}
	values := make(core.Values, len(parts))
	for i, f := range e.output.Add {
		convert := f.Convert
		if convert == nil {
			convert = core.ValueOf
		}
		values[i], err = convert(parts[i])
		if err != nil {
			return nil, core.Reject(fmt.Errorf("field %q: %w", f.Name, err))
		}
	}
	return values, nil
}

func (e enricher[K]) merge(in *core.Held, added core.Values) core.Values {
	row := make(core.Values, len(e.output.Pass)+len(e.output.Add))
	for i, name := range e.output.Pass {
		row[i] = in.Get(name)
	}
	copy(row[len(e.output.Pass):], added)
	return row
}

func (e enricher[K]) close() error {
	err := e.runner.Close()
	if e.client.Close != nil {
		err = errors.Join(err, e.client.Close())
	}
	return err
}
