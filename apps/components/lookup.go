package components

import (
	"cmp"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
)

const (
	httpLookupClass  = "http-lookup"
	redisLookupClass = "redis-lookup"
)

func registerLookups(r *registry.Registry) {
	registry.Bolt(r, httpLookupClass, "Adds fields from the JSON that an HTTP service returns for each tuple.", httpLookup)
	registry.Bolt(r, "http-sink", "Sends an HTTP request for each tuple, at least once.", httpSink)
	registry.Bolt(r, redisLookupClass, "Adds fields from each tuple's key in Redis.", redisLookup)
	registry.Bolt(r, "redis-sink", "Writes each tuple to its key in Redis, at least once.", redisSink)
}

// asyncOptions are common to the lookups that make many calls at once.
type asyncOptions struct {
	Types       registry.Pairs `doc:"a map from added field to type: text, int, float, bool, time (ISO 8601), unix, unix_ms, or a strftime layout"`
	Zone        string         `doc:"the time zone of times that do not state one; by default UTC"`
	Missing     string         `default:"keep" oneof:"keep,drop,reject" doc:"what happens to a tuple for which nothing is found: keep adds nulls, and reject makes a dead letter"`
	Ordered     bool           `default:"true" doc:"emit each task's tuples in the order of its input; after drpc-in, the default is false"`
	Concurrency int            `doc:"the maximum number of calls in flight for each task; by default 64 for HTTP, and 256 for Redis"`
	Timeout     time.Duration  `default:"10s" doc:"the time limit of one try"`
	Tries       int            `doc:"the maximum number of calls for one tuple; by default there is no limit, or 3 after drpc-in"`
	Exhausted   string         `default:"reject" oneof:"keep,drop,reject,fail" doc:"what happens to a tuple whose last try has failed; fail causes a replay or a rollback"`
	Backoff     time.Duration  `default:"10ms" doc:"the wait before the second retry, which then doubles; the first retry does not wait"`
	MaxBackoff  time.Duration  `doc:"the longest wait before a retry; by default 2s"`
	Cache       int            `doc:"how many keys each task caches, found or not; by default none"`
	TTL         time.Duration  `default:"1m" doc:"how long a key stays in the cache"`
}

var outcomes = map[string]lookup.Outcome{"keep": lookup.Keep, "drop": lookup.Drop, "reject": lookup.Reject, "fail": lookup.Fail}

// lookup returns the output and the options of a lookup that adds these fields.
func (o asyncOptions) lookup(at *registry.Site, fields registry.Pairs) (lookup.Output, lookup.Options, error) {
	options := lookup.Options{
		Concurrency: o.Concurrency, Timeout: o.Timeout, Ordered: o.Ordered, Missing: outcomes[o.Missing],
		Tries: o.Tries, Exhausted: outcomes[o.Exhausted], Backoff: o.Backoff, MaxBackoff: o.MaxBackoff,
	}
	if o.Cache > 0 && o.TTL > 0 {
		options.Cache, options.TTL = o.Cache, o.TTL
	}
	if !isGiven(at, "ordered") && slices.ContainsFunc(upstream(at), func(c *spec.Component) bool { return c.Transient }) {
		options.Ordered = false // One slow call of a DRPC function must not hold up the others.
	}
	output := lookup.Output{Pass: without(at.Fields, namesOf(fields)...)}
	typed, err := parserOptions{Types: o.Types, Zone: o.Zone}.converters(namesOf(fields))
	for i := range typed {
		output.Add = append(output.Add, lookup.Field{Name: fields[i].Name, Path: fields[i].Value, Convert: typed[i].convert})
	}
	return output, options, cmp.Or(err, o.checkUnused(at), checkConcurrency(o.Concurrency))
}

// checkUnused refuses an option that has no effect without another.
func (o asyncOptions) checkUnused(at *registry.Site) error {
	if outcomes[o.Exhausted] != lookup.Reject && o.Tries == 0 {
		return optionError("exhausted", `it has no effect unless "tries" is set`)
	}
	if isGiven(at, "ttl") && !isGiven(at, "cache") {
		return optionError("ttl", `it has no effect unless "cache" is set`)
	}
	return nil
}

// isGiven reports whether an option was written, and so does not come from its default.
func isGiven(at *registry.Site, option string) bool {
	return optionOf(at.Spec.Component(at.ID), option).Value() != nil
}

func checkConcurrency(concurrency int) error {
	if err := (lookup.Options{Concurrency: concurrency}).Validate(); err != nil {
		return optionError("concurrency", "%w", err)
	}
	return nil
}
