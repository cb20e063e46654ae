package dashboard

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc"
)

// maxBody leaves room for a body's quotes to be escaped within DRPC's default 1 MiB.
const maxBody = 500_000

// The functions check the token themselves, since the DRPC ports reach them too.

func (d *dashboard) moderation(r *http.Request) (json.RawMessage, error) {
	token, err := web.Token(r)
	if err != nil {
		return nil, err
	}
	return read[json.RawMessage](d, readQuery(r), api.FuncModeration, api.Credentials{Token: token})
}

func (d *dashboard) audit(r *http.Request) (json.RawMessage, error) {
	token, err := web.Token(r)
	if err != nil {
		return nil, err
	}
	q := readQuery(r)
	request := api.AuditRequest{Token: token, N: q.number("n")}
	if before := q.number("before"); before != nil {
		request.Before = int64(*before)
	}
	return read[json.RawMessage](d, q, api.FuncAudit, request)
}

// moderate applies a change. It answers with the lists as they then are, and with the change's notes.
func (d *dashboard) moderate(r *http.Request) (json.RawMessage, error) {
	token, body, err := readWrite(r)
	if err != nil {
		return nil, err
	}
	var change api.Change
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&change); err != nil {
		return nil, web.Errorf(http.StatusBadRequest, `want a body such as {"hide": ["topic"]}: %s`, strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return nil, web.Errorf(http.StatusBadRequest, "the body must be one JSON object, but more follows it")
	}
	change.Token = token
	outcome, err := ask[api.Outcome](r.Context(), d, api.FuncModerate, change)
	if err != nil {
		return nil, err
	}
	d.changes.Add(1)
	d.hub.Refresh()
	if len(outcome.Notes) == 0 {
		return d.moderation(r)
	}
	lists, err := call[api.Moderation](r.Context(), d.caller, api.FuncModeration, api.Credentials{Token: token})
	if err != nil {
		return nil, err
	}
	lists.Notes = append(lists.Notes, outcome.Notes...)
	return json.Marshal(lists)
}

func (d *dashboard) post(r *http.Request) (json.RawMessage, error) {
	token, body, err := readWrite(r)
	if err != nil {
		return nil, err
	}
	receipt, err := call[json.RawMessage](r.Context(), d.caller, api.FuncPost, api.Posts{Lines: string(body), Token: token})
	if errors.Is(err, drpc.ErrUnknownFunction) {
		return nil, web.Errorf(http.StatusNotFound, "posts are not accepted: start with --accept-posts")
	}
	return receipt, err
}

// readWrite returns the token and the body of a request that changes something.
func readWrite(r *http.Request) (token string, body []byte, err error) {
	if token, err = web.Token(r); err != nil {
		return "", nil, err
	}
	if err := readQuery(r).finish(); err != nil {
		return "", nil, err
	}
	body, err = io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case err != nil:
		return "", nil, web.Errorf(http.StatusBadRequest, "reading the body: %v", err)
	case len(body) > maxBody:
		return "", nil, web.Errorf(http.StatusRequestEntityTooLarge, "the body is over %d bytes: send it in parts", maxBody)
	case !utf8.Valid(body):
		return "", nil, web.Errorf(http.StatusBadRequest, "the body is not UTF-8")
	}
	return token, body, nil
}
