package front

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/watch"
	"github.com/gust-stream/gust/internal/hub"
)

// watch streams a function's answers until the client leaves, its time is up, or the server stops.
func (h HTTP) watch(w http.ResponseWriter, r *http.Request, asked request) {
	ctx := r.Context()
	if denial := authorize(ctx, h.Broker, asked.function); denial != nil {
		fail(w, denial)
		return
	}
	if asked.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, asked.timeout, call.TimedOut())
		defer cancel()
	}
	resumes := r.Header.Get(watch.ResumeHeader) != ""
	watcher, refusal := h.Watches.Join(ctx, asked.function, asked.args)
	if refusal == nil {
		defer watcher.Close()
		refusal = watcher.Refusal(resumes)
	}
	switch {
	case refusal == nil:
		beginStream(w)
		h.stream(w, watcher)
	case resumes && refusal.Retryable():
		// A browser never reconnects after a status other than 200.
		beginStream(w)
		endStream(w, refusal, false)
	default:
		fail(w, refusal)
	}
}

func (h HTTP) stream(w http.ResponseWriter, watcher *watch.Watcher) {
	ended := false
	watcher.Stream(watcher.Context, w, func(w io.Writer) bool {
		if err := h.Security.Readmit(watcher.Context); err != nil {
			_, _ = w.Write(watch.FailureEvent(call.Errorf(call.Denied, "%v", err), true))
			ended = true
		} else if notice, ok := watcher.Next(); ok {
			notice.Send(w)
			ended = notice.Final
		}
		return !ended
	})
	if cause, ok := errors.AsType[*call.Error](context.Cause(watcher.Context)); ok && !ended {
		endStream(w, cause, cause.Kind != call.Shutdown)
	}
}

func beginStream(w http.ResponseWriter) {
	hub.SetHeaders(w)
	// The stream's write deadline would otherwise outlast it, and fail a later call on this connection.
	w.Header().Set("Connection", "close")
	_, _ = io.WriteString(w, watch.Opening)
}

func endStream(w http.ResponseWriter, cause *call.Error, final bool) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	_, _ = w.Write(watch.FailureEvent(cause, final)) // This fails only if the client has left.
}

// Refusal returns the error in a response whose status is not 200.
func Refusal(response *http.Response) *call.Error {
	body := errorBody{Message: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&body) // If this fails, the status is the message.
	switch {
	case body.Kind != "":
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		body.Kind = call.Denied
	default:
		body.Kind = call.Unreachable
	}
	return call.Refusef(body.Kind, "%s", body.Message)
}
