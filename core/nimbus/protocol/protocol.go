// Package protocol holds what Nimbus, Supervisors, workers and commands say to
// each other, as plain Go values that can also be stored as JSON.
//
// This package is Gust's own machinery, and is not for authors of topologies.
//
// Every message states the whole desired state or the whole observed state, and never a
// change. So a message may be lost or repeated, and either end may restart at any time.
//
// Each struct matches a struct in thrift/idl/cluster.thrift, field for field.
package protocol

import (
	"fmt"
	"runtime"
	"time"
)

// Version names the protocol, and with it what workers say to each other. Nimbus
// refuses callers and programs of any other.
const Version = "gust-protocol/1;"

// StormVersion is the Storm release whose wire protocol Gust speaks. Clients parse it to choose their calls.
const StormVersion = "2.8.8"

// Platform is this program's platform, as Supervisors report it.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// Beat is the time between heartbeats when nothing changes.
const Beat = time.Second

// A Refusal is a kind of [Error], for errors.Is.
type Refusal string

// The refusals. The first three are Storm's exceptions.
const (
	NotAlive     Refusal = "not alive"
	AlreadyAlive Refusal = "already alive"
	Invalid      Refusal = "invalid"
	// Busy means that the topology is in the middle of another change.
	Busy Refusal = "busy"
	// Incompatible means that the caller has another [Version].
	Incompatible Refusal = "incompatible"
	// NotLeader means that another Nimbus leads, or none does.
	NotLeader Refusal = "not leader"
	// Lost means that stored code is missing or damaged.
	Lost Refusal = "lost"
)

func (r Refusal) Error() string { return string(r) }

// Errorf returns an error of this kind.
func (r Refusal) Errorf(format string, args ...any) error {
	return &Error{r, fmt.Sprintf(format, args...)}
}

// An Error is Nimbus's refusal of a call. The call has changed nothing.
type Error struct {
	Kind Refusal
	Msg  string
}

func (e *Error) Error() string { return e.Msg }
func (e *Error) Unwrap() error { return e.Kind }
