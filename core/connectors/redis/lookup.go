package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/internal/render"
	"github.com/gust-stream/gust/core/lookup"
)

// A Type is what a key holds.
type Type string

// A [Lookup] reads the first three types, and a [Sink] writes all of them.
const (
	// String is text. A lookup adds it as its one field.
	String Type = "string"
	// JSON is a string that holds JSON. A lookup's paths select parts of the JSON.
	JSON Type = "json"
	// Hash has fields, which a lookup's paths name.
	Hash      Type = "hash"
	List      Type = "list"
	Set       Type = "set"
	SortedSet Type = "zset"
	Stream    Type = "stream"
	// Channel is not a key. It is the name of the channel on which a sink publishes.
	Channel Type = "channel"
)

const defaultTimeout = 10 * time.Second

// Lookup returns a bolt that reads each tuple's key from Redis, and adds fields from the value. The result is
// "not found" if the key does not exist, if a field in the key is null, or if a hash has none of the fields. A
// key of another type makes a dead letter. options.Concurrency is the maximum length of a pipeline, 256 by
// default.
func Lookup(keys Keys, holds Type, output lookup.Output, options lookup.Options) core.BoltSpec {
	options.Concurrency = cmp.Or(options.Concurrency, 256)
	return lookup.Enrich(keys.Fields(), func(t *core.Task) (lookup.Client[string], error) {
		if holds != JSON && holds != Hash && holds != String || len(output.Add) == 0 || holds == String && len(output.Add) > 1 {
			return lookup.Client[string]{}, core.Fatal(errors.New("redis: a lookup adds one field from a String, or some from JSON or a Hash"))
		}
		if holds == Hash && slices.ContainsFunc(output.Add, func(f lookup.Field) bool { return f.Path == render.WholeAnswer }) {
			return lookup.Client[string]{}, core.Fatal(errors.New(`redis: a hash is read by the names of its fields, and "." cannot select the whole hash`))
		}
		s, err := openSession(t, keys, cmp.Or(options.Timeout, defaultTimeout))
		if err != nil {
			return lookup.Client[string]{}, err
		}
		r := &reader{session: s, holds: holds, fields: output.Add, queue: make(chan request, options.Concurrency)}
		s.running.Go(r.run)
		return lookup.Client[string]{Call: r.fetch, Close: s.close, Key: func(in *core.Tuple) (string, error) {
			key, err := keys.template.Fill(in, nil)
			return key, render.KeyError(cmp.Or(err, checkSize(len(key))))
		}}, nil
	}, output, options)
}

// A reader sends all requests that were queued while it waited for the previous replies.
type reader struct {
	*session
	holds  Type
	fields []lookup.Field
	queue  chan request
}

type request struct {
	command *goredis.Cmd
	sent    chan error // sent receives the server's error, or nil.
}

func (q request) answered() bool {
	reply, err := q.command.Result()
	return err == nil && reply != nil || errors.Is(err, goredis.Nil)
}

func (r *reader) run() {
	for {
		var batch []request
		select {
		case first := <-r.queue:
			batch = append(batch, first)
		case <-r.ctx.Done():
			return
		}
		for range len(r.queue) {
			batch = append(batch, <-r.queue)
		}
		commands := make([]*goredis.Cmd, len(batch))
		for i, q := range batch {
			commands[i] = q.command
		}
		err := r.send(commands, false)
		for _, q := range batch {
			if q.answered() { // A key that the user may not read does not fail the other requests.
				q.sent <- nil
			} else {
				q.sent <- err
			}
		}
	}
}

// do queues a command, and waits for it. If do returns nil, the command has its result.
func (r *reader) do(ctx context.Context, command *goredis.Cmd) error {
	q := request{command, make(chan error, 1)}
	select {
	case r.queue <- q:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-q.sent:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) fetch(ctx context.Context, key string) ([]any, error) {
	args := []any{"GET", key}
	if r.holds == Hash {
		args[0] = "HMGET"
		for _, f := range r.fields {
			args = append(args, render.Path(f))
		}
	}
	command := r.command(args...)
	if err := r.do(ctx, command); err != nil {
		return nil, err
	}
	reply, err := command.Result()
	parts, isList := reply.([]any)
	if !isList {
		parts = []any{reply}
	}
	if err != nil && !errors.Is(err, goredis.Nil) {
		return nil, rejection(key, err)
	}
	if !slices.ContainsFunc(parts, func(part any) bool { return part != nil }) {
		return nil, lookup.ErrNotFound
	}
	if err := checkSize(sizeOf(parts)); err != nil {
		return nil, rejection(key, err)
	}
	if r.holds != JSON {
		return parts, nil
	}
	parts, err = render.Parts(fmt.Sprint(reply), r.fields)
	if err != nil {
		return nil, fmt.Errorf("redis: key %.200q: %w", key, err)
	}
	return parts, nil
}

// sizeOf counts the bytes of text in a command or a reply.
func sizeOf(items []any) (bytes int) {
	for _, item := range items {
		text, _ := item.(string)
		bytes += len(text)
	}
	return bytes
}
