// Package front translates between a broker and the protocols on a DRPC
// server's three ports.
package front

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/link"
	"github.com/gust-stream/gust/thrift/gen/gust"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// Services returns what is served on the callers' port and on the invocations port.
func Services(b *broker.Broker, invocationsPort, httpPort int) (calls, invocations []apache.TProcessor) {
	h := handler{broker: b}
	calls = []apache.TProcessor{
		storm.NewDistributedRPCProcessor(h),
		gust.NewCallsProcessor(h),
		gust.NewRoutesProcessor(h),
		gust.NewDirectoryProcessor(handler{b, invocationsPort, httpPort}),
	}
	invocations = []apache.TProcessor{
		storm.NewDistributedRPCInvocationsProcessor(h),
		gust.NewLinksProcessor(link.Acceptor{Broker: b}),
		gust.NewDirectoryProcessor(h),
	}
	return calls, invocations
}

// CallRoles let any identity try a call: the role that it needs depends on its function.
var CallRoles = map[string]security.Role{"execute": security.Anyone, "gustCall": security.Anyone, "gustRoute": security.Anyone, "gustDescribe": security.Anyone}

// QuickInvocations are the calls that a worker's JVM sends several at a time.
var QuickInvocations = map[string]bool{"fetchRequest": true, "result": true}

func callAs(ctx context.Context, b *broker.Broker, function, args string, timeout time.Duration) (call.Answer, *call.Error) {
	if denial := authorize(ctx, b, function); denial != nil {
		return call.Answer{}, denial
	}
	return b.Call(ctx, function, args, timeout)
}

func authorize(ctx context.Context, b *broker.Broker, function string) *call.Error {
	if err := security.Need(ctx, security.Call(function)); err != nil {
		return b.Refuse(function, call.Refusef(call.Denied, "%v", err))
	}
	return nil
}

// stormTerms gives the nearest of Storm's four exception types, and an HTTP status.
func stormTerms(kind call.Kind) (storm.DRPCExceptionType, int) {
	switch kind {
	case call.Failed, call.BadArgs, call.NotWatchable:
		return storm.DRPCExceptionType_FAILED_REQUEST, http.StatusBadRequest
	case call.Denied:
		return storm.DRPCExceptionType_FAILED_REQUEST, http.StatusForbidden
	case call.Unknown:
		return storm.DRPCExceptionType_FAILED_REQUEST, http.StatusNotFound
	case call.TooLarge:
		return storm.DRPCExceptionType_FAILED_REQUEST, http.StatusRequestEntityTooLarge
	case call.Timeout:
		return storm.DRPCExceptionType_SERVER_TIMEOUT, http.StatusGatewayTimeout
	case call.Shutdown:
		return storm.DRPCExceptionType_SERVER_SHUTDOWN, http.StatusServiceUnavailable
	case call.Overloaded, call.RolledBack:
		return storm.DRPCExceptionType_INTERNAL_ERROR, http.StatusServiceUnavailable
	}
	return storm.DRPCExceptionType_INTERNAL_ERROR, http.StatusInternalServerError
}

// kindOf is the inverse of stormTerms, for an exception that a poller has sent.
func kindOf(e *storm.DRPCExecutionException) call.Kind {
	if e.IsSetType() {
		switch e.GetType() {
		case storm.DRPCExceptionType_SERVER_TIMEOUT:
			return call.Timeout
		case storm.DRPCExceptionType_SERVER_SHUTDOWN:
			return call.Shutdown
		case storm.DRPCExceptionType_INTERNAL_ERROR:
			return call.Interrupted
		}
	}
	return call.Failed
}

type handler struct {
	broker                    *broker.Broker
	invocationsPort, httpPort int
}

func (h handler) Execute(ctx context.Context, function, args string) (string, error) {
	answer, err := callAs(ctx, h.broker, function, args, 0)
	if err != nil && err.Kind == call.Denied {
		return "", &storm.AuthorizationException{Msg: err.Error()}
	}
	if err != nil {
		kind, _ := stormTerms(err.Kind)
		return "", &storm.DRPCExecutionException{Msg: err.Error(), Type: &kind}
	}
	return answer.Result, nil
}

func (h handler) GustCall(ctx context.Context, function, args string, timeout int64) (*gust.Answer, error) {
	answer, err := callAs(ctx, h.broker, function, args, time.Duration(timeout))
	if err != nil {
		return nil, err.Wire()
	}
	return answer.Wire(), nil
}

func (h handler) GustDescribe(ctx context.Context) (*gust.ServerInfo, error) {
	functions := slices.DeleteFunc(h.broker.Functions(), func(name string) bool {
		return security.Need(ctx, security.View) != nil && security.Need(ctx, security.Call(name)) != nil
	})
	return &gust.ServerInfo{
		InvocationsPort: int32(h.invocationsPort), Functions: functions, HTTPPort: int32(h.httpPort), LinkVersion: link.Version,
		MaxDirectBytes: h.maxDirectArgs(), TimeoutNanos: int64(h.broker.Timeout()),
	}, nil
}

func (h handler) GustRoute(ctx context.Context, function string) (*gust.Route, error) {
	if err := security.Need(ctx, security.Call(function)); err != nil {
		return nil, call.Refusef(call.Denied, "%v", err).Wire() // This is not a call, so it is not counted.
	}
	route := &gust.Route{MaxBytes: h.maxDirectArgs(), TimeoutNanos: int64(h.broker.Timeout())}
	for _, target := range h.broker.Targets(function) {
		route.Targets = append(route.Targets, target.Wire())
	}
	return route, nil
}

func (h handler) maxDirectArgs() int32 { return int32(min(h.broker.MaxArgs(), call.MaxDirectArgs)) }

func (h handler) FetchRequest(_ context.Context, function string) (*storm.DRPCRequest, error) {
	request, err := h.broker.Fetch(function)
	if err != nil || request.ID == 0 {
		return &storm.DRPCRequest{}, err
	}
	return &storm.DRPCRequest{FuncArgs_: request.Args, RequestID: strconv.FormatInt(request.ID, 10)}, nil
}

func (h handler) Result_(_ context.Context, id, result string) error { //nolint:revive // the generator's name
	h.settle(id, result, nil)
	return nil
}

func (h handler) FailRequest(_ context.Context, id string) error {
	h.settle(id, "", call.Errorf(call.Failed, "Request failed"))
	return nil
}

func (h handler) FailRequestV2(_ context.Context, id string, e *storm.DRPCExecutionException) error {
	if e == nil {
		return errors.New("the exception is missing")
	}
	h.settle(id, "", call.Errorf(kindOf(e), "%s", e.Msg))
	return nil
}

func (h handler) settle(id, result string, failure *call.Error) {
	if n, err := strconv.ParseInt(id, 10, 64); err == nil {
		h.broker.ReplyPolled(n, call.Answer{Result: result}, failure)
	}
}
