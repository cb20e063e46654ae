package redis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/connectors/redis"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/internal/testing/bolttest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestBadKeysAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"redis://:hush@127.0.0.1", "k", "holds a password"},
		{"redis://127.0.0.1?password=hush", "k", "holds a password"},
		{"redis://me:hush%zz@127.0.0.1", "k", "want a URL"},
		{"127.0.0.1:6379", "k", "want a URL"},
		{"redis://127.0.0.1/first", "k", "want a URL"},
		{"redis://127.0.0.1?password_env=X", "k", "password-env"},
		{"redis://127.0.0.1?password-env=hush!", "k", "name of an environment variable"},
		{"redis://127.0.0.1", "", "the key is empty"},
		{"redis://127.0.0.1", "user:{id", "the key: a brace"},
	} {
		_, err := redis.NewKeys(c[0], c[1])
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func TestBadSinksAreRefused(t *testing.T) {
	for want, config := range map[string]redis.SinkConfig{
		"not a type":       {Value: "v"},
		"either":           {Type: redis.List},
		"takes fields":     {Type: redis.Hash, Value: "v"},
		"needs a score":    {Type: redis.SortedSet, Value: "v"},
		"a millisecond":    {Type: redis.Set, Value: "v", TTL: time.Microsecond},
		"channel has none": {Type: redis.Channel, Value: "v", TTL: time.Hour},
		"only a list":      {Type: redis.Set, Value: "v", MaxLen: 1},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
}

func TestAHashHasNoWholeAnswer(t *testing.T) {
	k, err := redis.NewKeys("redis://"+testenv.FreeAddr(t), "{value}")
	if err != nil {
		t.Fatal(err)
	}
	bolt := redis.Lookup(k, redis.Hash, lookup.Output{Add: []lookup.Field{{Name: "all", Path: "."}}}, lookup.Options{Tries: 1})
	if err := bolttest.ErrorOf(t, bolt, "k"); err == nil || !strings.Contains(err.Error(), "names of its fields") {
		t.Errorf("got %v", err)
	}
}
