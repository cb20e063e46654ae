package drpc

import (
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/steps"
)

// ReturnInfo names the field that says whose call a tuple belongs to.
const ReturnInfo = steps.ReturnInfo

// Spout returns a spout, for t, that emits each call of a function as the fields
// "args" and [ReturnInfo], like Storm's DRPCSpout. Ordinary bolts, in any
// language, compute a result and pass it with that field to [Return]. They are
// transient: see [core.SpoutSpec].
func Spout(t *core.Topology, function string) core.SpoutSpec {
	f, connect := declare(t, function)
	return f.Requests(connect)
}

// Return returns a bolt that answers the calls of [Spout] with a field: a string
// as it is, and any other value as JSON. Only a call's first answer is used.
//
// Subscribe it also to the [core.DeadLetters] of the bolts on the way: a tuple
// that they reject then fails its call at once, with the cause.
func Return(field string) core.BoltSpec { return steps.Return(field) }

// Handler is like [Handle], but returns a single spout, which the caller adds to t under any id.
func Handler(t *core.Topology, function string, answer func(c *Call, args string) (string, error)) core.SpoutSpec {
	f, connect := declare(t, function)
	f.Steps = append(f.Steps, lastStep(function, func(c *Call, _ []struct{}) (string, error) { return answer(c, c.at.Args) }))
	return f.Alone(connect)
}
