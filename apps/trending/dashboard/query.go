package dashboard

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
)

const maxParameter = 4096 // in bytes

// A query reads a request's parameters and remembers the first error. An empty parameter counts as absent. The
// DRPC functions validate what the values mean.
type query struct {
	request *http.Request
	values  url.Values
	known   []string
	err     error
}

func readQuery(r *http.Request) *query {
	q := &query{request: r}
	var err error
	if q.values, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		q.err = web.Errorf(http.StatusBadRequest, "the query string is malformed: %v", err)
		for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
			if _, err := url.ParseQuery(pair); err != nil {
				name, _, _ := strings.Cut(pair, "=")
				q.err = badParameter(name, "%v", err)
			}
		}
	}
	return q
}

func badParameter(name, format string, args ...any) error {
	return &web.Error{Status: http.StatusBadRequest, Parameter: name, Message: name + ": " + fmt.Sprintf(format, args...)}
}

func (q *query) fail(name, format string, args ...any) {
	if q.err == nil {
		q.err = badParameter(name, format, args...)
	}
}

// finish returns the first error. A parameter that the handler did not read is an error too.
func (q *query) finish() error {
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		if !slices.Contains(q.known, name) {
			q.fail(name, "unknown parameter; this route takes [%s]", strings.Join(q.known, " "))
		}
	}
	return q.err
}

func (q *query) text(name string) string {
	if !slices.Contains(q.known, name) {
		q.known = append(q.known, name)
	}
	if len(q.values[name]) > 1 {
		q.fail(name, "given more than once")
	}
	return q.checked(name, q.values.Get(name))
}

func (q *query) checked(name, value string) string {
	if len(value) > maxParameter {
		q.fail(name, "longer than %d bytes", maxParameter)
	} else if !utf8.ValidString(value) {
		q.fail(name, "not UTF-8")
	}
	return value
}

// lostPlus matches a zone offset whose unescaped "+" was decoded as a space.
var lostPlus = regexp.MustCompile(`(:\d\d(?:\.\d+)? ?) (\d\d(?::?\d\d)?)$`)

func (q *query) timestamp(name string) string {
	return lostPlus.ReplaceAllString(q.text(name), "$1+$2")
}

func (q *query) number(name string) *int {
	text := q.text(name)
	if text == "" {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		q.fail(name, "want a whole number, not %q", text)
	}
	return &n
}

func (q *query) flag(name string, byDefault bool) bool {
	text := q.text(name)
	if text == "" {
		return byDefault
	}
	on, err := strconv.ParseBool(text)
	if err != nil {
		q.fail(name, "want true or false, not %q", text)
	}
	return on
}

func (q *query) ranking() api.Request {
	return api.Request{
		By: q.text("by"), Window: q.text("window"), N: q.number("n"), At: q.timestamp("at"), Search: q.text("search"), Segment: q.text("segment"),
	}
}

func (q *query) topic(topic string) api.TopicRequest {
	return api.TopicRequest{Topic: topic, Window: q.text("window"), At: q.timestamp("at"), Step: q.text("step"), Segment: q.text("segment")}
}

func (q *query) stories() api.StoriesRequest {
	return api.StoriesRequest{Window: q.text("window"), N: q.number("n"), At: q.timestamp("at"), Search: q.text("search"), Segment: q.text("segment")}
}

func (q *query) story(id string) api.StoryRequest {
	return api.StoryRequest{ID: id, Window: q.text("window"), At: q.timestamp("at"), Step: q.text("step"), Segment: q.text("segment")}
}

func (q *query) history(span string) api.HistoryRequest {
	return api.HistoryRequest{
		Span: span, By: q.text("by"), At: q.timestamp("at"), Window: q.text("window"), Step: q.text("step"), N: q.number("n"), Segment: q.text("segment"),
	}
}
