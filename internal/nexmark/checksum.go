package nexmark

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/gust-stream/gust/core"
)

// A Checksum stands for a set of rows, whatever their order. A row that is withdrawn leaves no trace in it.
type Checksum struct{ Rows, Sum int64 }

// Add adds or withdraws a row.
func (c *Checksum) Add(row Row) {
	hash, change := row.hash()
	c.Rows += change
	c.Sum += change * int64(hash)
}

// A Query describes the results of one of the benchmark's queries.
type Query struct {
	Name, Title string
	Fields      []core.Field
	// Plain computes the rows that remain after all events, with no engine.
	Plain func(events Events, yield func(Row))
	// Sink returns a bolt that only keeps a checksum of its rows. Each task reports its part after every commit.
	Sink func(report func(task int, part Checksum)) core.BoltSpec
}

// Find returns the query of that name, such as "q5".
func Find(name string) (q Query, found bool) {
	at := slices.IndexFunc(Queries, func(q Query) bool { return q.Name == name })
	if at < 0 {
		return q, false
	}
	return Queries[at], true
}

// Checksum returns what the sinks' parts must add up to, after that many events of each partition.
func (q Query) Checksum(events int64) (c Checksum) {
	q.Plain(Events{sharedGenerator(), events}, c.Add)
	return c
}

func query[T any, P interface {
	*T
	Row
}](name, title string, plain func(Events, func(T)),
) Query {
	return Query{
		Name: name, Title: title, Fields: core.FieldsOf[T](),
		Plain: func(events Events, yield func(Row)) { plain(events, func(row T) { yield(P(&row)) }) },
		Sink: func(report func(int, Checksum)) core.BoltSpec {
			return core.BoltSpec{Reads: core.FieldsOf[T](), Open: func(t *core.Task) (core.Bolt, error) {
				s := new(struct {
					sink
					row T
				})
				return s.hooks(t, report, core.Each(t, func(row T) error {
					s.row = row // A pointer to the argument would move it to the heap.
					s.live.Add(P(&s.row))
					return nil
				}))
			}}
		},
	}
}

type sink struct{ live, saved Checksum }

func (s *sink) hooks(t *core.Task, report func(int, Checksum), execute func(*core.Tuple) error) (_ core.Bolt, err error) {
	index, _ := t.Index()
	name := strconv.Itoa(index)
	if data, found := t.Restored()[name]; found {
		err = json.Unmarshal(data, &s.live)
	}
	return core.Bolt{
		Execute: execute,
		Save: func(uint64) (map[string][]byte, error) {
			s.saved = s.live
			data, err := json.Marshal(s.saved)
			return map[string][]byte{name: data}, err
		},
		Committed: func(uint64) error {
			report(index, s.saved)
			return nil
		},
	}, err
}
