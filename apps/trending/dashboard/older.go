package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc"
)

// A cluster may run a topology that an older Gust built. It lacks some functions,
// and refuses the arguments that it does not know.

const upgrade = "submit it again with this version of Gust"

// features says which parts of the page a topology can serve.
type features struct {
	Busiest bool `json:"busiest"` // Busiest says that the topology finds the busiest window of any length.
	History bool `json:"history"`
	// Removal says that the topology can remove by post and by text, can erase, and has an audit log.
	Removal bool `json:"removal"`
}

func (d *dashboard) featuresFeed() web.Feed {
	return web.Feed{Event: "features", Every: featuresPause, Fetch: func(ctx context.Context) (any, error) {
		older, err := d.isOlder(ctx)
		return features{Busiest: !older, History: !older, Removal: !older}, err
	}}
}

// isOlder tries an argument that was added in the same release as history, segments and the audit log.
// An unknown argument is refused at once, while an unknown function takes seconds.
func (d *dashboard) isOlder(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	_, err := call[json.RawMessage](ctx, d.caller, api.FuncTimeline, api.TimelineRequest{Window: "1m", Busiest: "1m"})
	if unknownArgument(err) != "" {
		return true, nil
	}
	return false, err
}

var unknownField = regexp.MustCompile(`^arguments: unknown field "(\w+)"`)

// unknownArgument returns the argument that a function refused because it does not know it, or "".
func unknownArgument(err error) string {
	failure, ok := errors.AsType[*drpc.Error](err)
	if !ok || failure.Kind != drpc.ErrBadArgs {
		return ""
	}
	if match := unknownField.FindStringSubmatch(failure.Message); match != nil {
		return match[1]
	}
	return ""
}

// ask is like [call], but if the topology is too old for the call, its error says so.
func ask[T any](ctx context.Context, d *dashboard, function string, args any) (T, error) {
	answer, err := call[T](ctx, d.caller, function, args)
	if name := unknownArgument(err); name != "" {
		return answer, errors.Join(badParameter(name, "this topology does not know it: %s", upgrade), err)
	}
	if !errors.Is(err, drpc.ErrUnknownFunction) {
		return answer, err
	}
	if missing := d.missingFeature(ctx, function); missing != "" {
		return answer, web.Errorf(http.StatusBadRequest, "this topology has no %s: %s", missing, upgrade)
	}
	return answer, err
}

// missingFeature names the feature that a topology was built without, if that is why a function is unknown. It
// returns "" for a topology that is unreachable, so that the caller retries.
func (d *dashboard) missingFeature(ctx context.Context, function string) string {
	switch function {
	case api.FuncStories, api.FuncStory:
		if status, err := call[api.Status](ctx, d.caller, api.FuncStatus, struct{}{}); err == nil && !status.Stories {
			return "stories"
		}
	case api.FuncHistory, api.FuncSegments, api.FuncAudit:
		if older, _ := d.isOlder(ctx); older {
			return map[string]string{api.FuncHistory: "history", api.FuncSegments: "segments", api.FuncAudit: "audit log"}[function]
		}
	}
	return ""
}
