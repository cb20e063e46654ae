package steps

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
)

// Alone returns a spout that runs the function's only step in its own tasks.
func (f *Function) Alone(connect Connect) core.SpoutSpec {
	return core.SpoutSpec{Transient: true, RunsInTests: true, Open: func(t *core.Task) (core.Spout, error) {
		return f.openSpout(t, connect, nil)
	}}
}

// ReturnInfo is the field that tells [Return] whose call a tuple answers.
const ReturnInfo = "return-info"

type request struct {
	Args       string
	ReturnInfo string `gust:"return-info"`
}

// An address is the content of a return-info. The id is a string, so that no language rounds it.
type address struct {
	Call   int64 `json:"id,string"`
	Origin int   `json:"task"`
}

// Requests returns a spout that emits calls as plain tuples. The bolts behind it are not told of cancellations.
func (f *Function) Requests(connect Connect) core.SpoutSpec {
	return core.SpoutSpec{
		Transient:   true,
		RunsInTests: true,
		Streams:     []core.Stream{core.StreamOf[request](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			out := core.Output[request](t, core.DefaultStream)
			return f.openSpout(t, connect, func(p parcel) {
				if p.Kind != cancel {
					info, _ := json.Marshal(address{p.Call, p.Origin}) // Encoding numbers cannot fail.
					out.Emit(request{p.Args, string(info)})
				}
			})
		},
	}
}

// Return returns the bolt that answers the calls of [Function.Requests].
func Return(field string) core.BoltSpec {
	return core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		fail := core.Each(t, func(dead core.DeadLetter) error {
			return tell(t, dead.Values[ReturnInfo], reply{Failure: call.From(dead.Component, errors.New(dead.Cause))})
		})
		return core.Bolt{Execute: func(in *core.Tuple) error {
			if in.Stream() == core.DeadLetters {
				return fail(in)
			}
			return tell(t, in.Get(ReturnInfo), replyOf(t, in.Get(field)))
		}}, nil
	}}
}

func replyOf(t *core.Task, result core.Value) reply {
	if text, ok := result.Any().(string); ok {
		return reply{Result: text}
	}
	text, err := result.MarshalJSON()
	if err != nil {
		return reply{Failure: call.From(t.Component(), err)}
	}
	return reply{Result: string(text)}
}

func tell(t *core.Task, info core.Value, r reply) error {
	var to address
	if json.Unmarshal([]byte(info.String()), &to) != nil || to.Call == 0 {
		return core.Reject(fmt.Errorf("the field %q must be passed on unchanged, but it is %.80q", ReturnInfo, info.String()))
	}
	r.Call = to.Call
	return core.Reject(t.Tell(to.Origin, replyName, r.bounded()))
}
