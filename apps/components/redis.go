package components

import (
	"cmp"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/redis"
	"github.com/gust-stream/gust/core/registry"
)

type redisOptions struct {
	URL string `required:"true" doc:"the server's URL, such as redis://127.0.0.1:6379/0; the password comes from GUST_REDIS_PASSWORD"`
	Key string `required:"true" doc:"the key, with fields in braces, such as user:{id}"`
}

func (o redisOptions) keys(at *registry.Site) (redis.Keys, error) {
	if _, err := redis.NewKeys(o.URL, "any"); err != nil {
		return redis.Keys{}, optionError("url", "%w", err)
	}
	keys, err := redis.NewKeys(o.URL, o.Key)
	if err != nil {
		return keys, optionError("key", "%w", err)
	}
	return keys, at.Need("key", keys.Fields()...)
}

type redisLookupOptions struct {
	redisOptions
	Type   string         `default:"hash" oneof:"hash,string,json" doc:"what the key holds; json is a string with JSON in it"`
	Fields registry.Pairs `required:"true" doc:"what to add: a hash's fields, JSON's keys or a string's one name; or a map from field to such a name or a path"`
	asyncOptions
}

func redisLookup(o redisLookupOptions, at *registry.Site) (core.BoltSpec, error) {
	holds := redis.Type(o.Type)
	if holds == redis.String && len(o.Fields) > 1 {
		return core.BoltSpec{}, optionError("fields", `a string is one field; for the parts of JSON, set "type" to json`)
	}
	for _, field := range o.Fields {
		if holds == redis.Hash && field.Value == "." {
			return core.BoltSpec{}, optionError("fields", `a hash is read by the names of its fields, and "." cannot select the whole hash`)
		}
	}
	keys, keysErr := o.keys(at)
	output, options, err := o.lookup(at, o.Fields)
	return redis.Lookup(keys, holds, output, options), cmp.Or(keysErr, err)
}

type redisSinkOptions struct {
	redisOptions
	Type   string        `default:"hash" oneof:"hash,string,json,list,set,zset,stream,channel" doc:"what the key holds; a channel is published to"`
	Fields []string      `doc:"the fields of a hash or a stream's entry, or else of a JSON object; by default, the input's fields"`
	Value  string        `doc:"the field to write in place of that object"`
	Score  string        `doc:"the field that orders a zset"`
	TTL    time.Duration `doc:"how long after its last write a key expires; by default, never"`
	MaxLen int           `doc:"how many of its newest items a list or a stream keeps; by default, all"`
}

func redisSink(o redisSinkOptions, at *registry.Site) (_ core.BoltSpec, err error) {
	if o.Value == "" {
		o.Fields, err = chosen(at, o.Fields)
	}
	keys, keysErr := o.keys(at)
	config := redis.SinkConfig{Type: redis.Type(o.Type), Fields: o.Fields, Value: o.Value, Score: o.Score, TTL: o.TTL, MaxLen: o.MaxLen}
	return redis.Sink(keys, config), cmp.Or(keysErr, err, config.Validate(), needIfSet(at, "value", o.Value), needIfSet(at, "score", o.Score))
}
