package components

import (
	"cmp"
	"errors"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/dedupe"
	"github.com/gust-stream/gust/core/registry"
)

func registerDedupe(r *registry.Registry) {
	registry.Bolt(r, "dedupe", "Passes on a key's first tuple, and sends its repeats to the stream duplicates. It needs exactly once.", removeDuplicates)
}

type dedupeOptions struct {
	Within time.Duration `required:"true" doc:"a tuple is a duplicate if a tuple with the same key was passed on, and their times are less than this apart"`
	Time   string        `doc:"the time field of the event-time component; by default, the clock is used"`
}

func removeDuplicates(o dedupeOptions, at *registry.Site) (core.BoltSpec, error) {
	if err := cmp.Or(needIfSet(at, "time", o.Time), needKey(at)); err != nil {
		return core.BoltSpec{}, err
	}
	if len(at.Key) == 0 {
		return core.BoltSpec{}, errors.New(`it needs "by": the fields in which duplicates are equal`)
	}
	if o.Within < time.Millisecond || o.Within > 10*365*24*time.Hour { // The bolt would report this only when it opens.
		return core.BoltSpec{}, optionError("within", "want a duration from 1ms to 10 years, such as 10m, not %v", o.Within)
	}
	spec := dedupe.Spec[core.Values]{Within: o.Within, Fields: named(at.Fields)}
	if o.Time == "" {
		return dedupe.Bolt(spec), nil
	}
	if !hasEventTime(at) {
		return core.BoltSpec{}, optionError("time", "no key would ever be forgotten: put an event-time component before it")
	}
	spec.Time = timeIn(at, o.Time)
	return withCheck(dedupe.Bolt(spec), checkTime(o.Time)), nil
}
