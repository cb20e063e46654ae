// Package web holds what Gust's pages share: a guarded HTTP server, embedded
// files, JSON answers and live event streams. The folder ui holds the shared
// styles and browser code.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gust-stream/gust/core/security"
)

// transferTimeout bounds the reading of a request and each write of an answer.
const transferTimeout = 30 * time.Second

// An Error is a refusal: its HTTP status, and the JSON body that explains it.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	// Parameter names the request's invalid parameter, if there is one.
	Parameter string `json:"parameter,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error] with a status.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func asError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{Status: http.StatusInternalServerError, Message: err.Error()}
}

// A Handler returns its error before it writes anything. An [*Error] chooses the
// status; any other is a 500.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		refuse(w, err)
	}
}

// JSON answers with what a function returns.
func JSON[T any](answer func(*http.Request) (T, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := answer(r)
		if err == nil {
			writeJSON(w, http.StatusOK, value)
		}
		return err
	}
}

func refuse(w http.ResponseWriter, err error) {
	if denial, ok := errors.AsType[*security.Denial](err); ok {
		writeJSON(w, denial.Status(w), Error{Message: denial.Error()})
		return
	}
	refusal := asError(err)
	switch refusal.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, refusal.Status, refusal)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	allowWrite(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // This fails only if the client has left.
}

// allowWrite restarts the time limit for writing to the client.
func allowWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
}
