package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc"
)

// callTimeout is long enough for a write to wait until its checkpoint commits.
const callTimeout = 25 * time.Second

// call calls a function whose arguments and result are JSON.
func call[T any](ctx context.Context, caller drpc.Caller, function string, args any) (result T, err error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	// Escaping could make posts with markup exceed DRPC's size limit.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(args); err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := caller.Call(ctx, function, text.String())
	if err != nil {
		return result, httpError(err)
	}
	return result, json.Unmarshal([]byte(answer.Result), &result)
}

// argumentAtFault matches the argument's name at the start of a function's error about that argument.
var argumentAtFault = regexp.MustCompile(`^(n|by|window|at|step|span|search|segment|busiest|before|topic|id|token|hide|unhide|mute|unmute|remove|restore|erase)\b`)

// httpError converts the error of a DRPC call to an HTTP error.
func httpError(err error) error {
	failure, ok := errors.AsType[*drpc.Error](err)
	if !ok {
		return err
	}
	refused := &web.Error{Status: http.StatusServiceUnavailable, Message: failure.Message}
	switch failure.Kind {
	case drpc.ErrBadArgs:
		refused.Status, refused.Parameter = http.StatusBadRequest, argumentAtFault.FindString(failure.Message)
		if refused.Parameter == "token" {
			refused.Status, refused.Parameter = http.StatusUnauthorized, ""
		}
		if strings.HasPrefix(failure.Message, api.NoSuchStory) {
			refused.Status = http.StatusNotFound
		}
	case drpc.ErrTooLarge:
		refused.Status = http.StatusRequestEntityTooLarge
	case drpc.ErrTimeout:
		refused.Status = http.StatusGatewayTimeout
	case drpc.ErrFailed:
		refused.Status = http.StatusInternalServerError
	}
	return errors.Join(refused, err)
}
