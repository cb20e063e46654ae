package redis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/internal/render"
)

// SinkConfig describes a [Sink].
type SinkConfig struct {
	Type Type
	// Fields names the fields of a Hash or of a Stream's entry. The other types get them as a JSON object.
	Fields []string
	// Value names one field to write unchanged, instead of that object.
	Value string
	// Score names the field that orders a SortedSet.
	Score string
	// TTL makes a key expire this long after its last write. If set, it must be at least a millisecond.
	TTL time.Duration
	// MaxLen keeps only the newest items of a List or a Stream.
	MaxLen int
}

// Validate reports settings that conflict. A sink with such settings does not open.
func (c SinkConfig) Validate() error {
	switch {
	case !slices.Contains([]Type{String, JSON, Hash, List, Set, SortedSet, Stream, Channel}, c.Type):
		return fmt.Errorf("%q is not a type that a sink writes", c.Type)
	case (c.Value == "") == (len(c.Fields) == 0):
		return errors.New("it writes either fields or a value")
	case c.Value != "" && (c.Type == Hash || c.Type == Stream || c.Type == JSON):
		return fmt.Errorf("the type %s takes fields, and not a value", c.Type)
	case (c.Score != "") != (c.Type == SortedSet):
		return errors.New("the type zset needs a score, and no other takes one")
	case c.TTL != 0 && (c.TTL < time.Millisecond || c.Type == Channel):
		return errors.New("a TTL is at least a millisecond, and a channel has none")
	case c.MaxLen < 0 || c.MaxLen > 0 && c.Type != List && c.Type != Stream:
		return errors.New("only a list or a stream can have a maximum length, which must be above 0")
	}
	return nil
}

// commands returns the commands that write a tuple to its key. Each command is a list of arguments.
func (c SinkConfig) commands(key string, in *core.Tuple) ([][]any, error) {
	if c.Type == Hash || c.Type == Stream {
		return c.fieldCommands(key, in)
	}
	value, err := render.Body(in, c.Value, c.Fields)
	var args []any
	switch c.Type {
	case List:
		args = []any{"RPUSH", key, value}
	case Set:
		args = []any{"SADD", key, value}
	case Channel:
		args = []any{"PUBLISH", key, value}
	case SortedSet:
		score, scoreErr := c.score(in)
		args = []any{"ZADD", key, score, value}
		err = cmp.Or(err, scoreErr)
	default:
		args = []any{"SET", key, value}
		if c.TTL > 0 {
			args = append(args, "PX", c.TTL.Milliseconds())
		}
	}
	return [][]any{args}, err
}

func (c SinkConfig) score(in *core.Tuple) (score float64, err error) {
	value := in.Get(c.Score)
	if value.Decode(&score) != nil || value.IsNull() || math.IsNaN(score) {
		return 0, fmt.Errorf("field %q: %.60q is not a number that a score can hold", c.Score, value.String())
	}
	return score, nil
}

// fieldCommands returns the commands for a Hash or a Stream. A null field is left out of a stream's entry. It
// is removed from a hash, since the old value would otherwise stay there.
func (c SinkConfig) fieldCommands(key string, in *core.Tuple) (commands [][]any, _ error) {
	var pairs, nulls []any
	for _, name := range c.Fields {
		text, err := render.Text(in.Get(name))
		switch {
		case errors.Is(err, render.ErrNull):
			nulls = append(nulls, name)
		case err != nil:
			return nil, fmt.Errorf("field %q: %w", name, err)
		default:
			pairs = append(pairs, name, text)
		}
	}
	if c.Type == Stream {
		if len(pairs) == 0 {
			return nil, errors.New("all of the entry's fields are null")
		}
		var bound []any
		if c.MaxLen > 0 {
			bound = []any{"MAXLEN", c.MaxLen}
		}
		return [][]any{slices.Concat([]any{"XADD", key}, bound, []any{"*"}, pairs)}, nil
	}
	if len(pairs) > 0 {
		commands = append(commands, append([]any{"HSET", key}, pairs...))
	}
	if len(nulls) > 0 {
		commands = append(commands, append([]any{"HDEL", key}, nulls...))
	}
	return commands, nil
}

// followUp returns the commands to send after the writes to a key have succeeded. If PEXPIRE were sent with the
// writes, it would also affect a key of another type, which does not belong to the sink.
func (c SinkConfig) followUp(key string) (commands [][]any) {
	if c.Type == List && c.MaxLen > 0 {
		commands = append(commands, []any{"LTRIM", key, -c.MaxLen, -1})
	}
	if c.TTL > 0 && c.Type != String && c.Type != JSON {
		commands = append(commands, []any{"PEXPIRE", key, c.TTL.Milliseconds()})
	}
	return commands
}
