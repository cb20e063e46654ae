package call

import (
	"fmt"
	"time"

	"github.com/gust-stream/gust/thrift/gen/gust"
)

// Wire converts an answer for sending.
func (a Answer) Wire() *gust.Answer {
	wire := &gust.Answer{Result_: a.Result, Attempt: a.attempt}
	if !a.AsOf.IsZero() {
		wire.AsOf = a.AsOf.UnixNano()
	}
	return wire
}

// AnswerFromWire converts a received answer, which may be nil.
func AnswerFromWire(wire *gust.Answer) (a Answer) {
	if wire == nil {
		return a
	}
	if wire.AsOf != 0 {
		a.AsOf = time.Unix(0, wire.AsOf)
	}
	a.Result, a.attempt = wire.Result_, wire.Attempt
	return a
}

// Wire converts an error, which may be nil, for sending.
func (e *Error) Wire() *gust.CallFailure {
	if e == nil {
		return nil
	}
	return &gust.CallFailure{Kind: string(e.Kind), Msg: e.Message, Component: e.Component, NotRun: e.NotRun}
}

// ErrorFromWire converts a received error, which may be nil.
func ErrorFromWire(wire *gust.CallFailure) *Error {
	if wire == nil {
		return nil
	}
	return &Error{Kind: Kind(wire.Kind), Message: wire.Msg, Component: wire.Component, NotRun: wire.NotRun}
}

// Wire converts a topology for sending.
func (t Topology) Wire() *gust.ServingTopology { return &gust.ServingTopology{ID: t.ID, Name: t.Name} }

// TopologyFromWire converts a received topology. It truncates an id or name that is longer than any real one.
func TopologyFromWire(wire *gust.ServingTopology) Topology {
	return Topology{ID: fmt.Sprintf("%.600s", wire.ID), Name: fmt.Sprintf("%.255s", wire.Name)}
}
