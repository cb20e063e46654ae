package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/inspect"
)

const tapWait = 3 * time.Second

// A field has its value as JSON text, because a browser would round a long number.
type field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func fieldsOf[V any](values map[string]V) (fields []field) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, field{name, readable(values[name])})
	}
	return fields
}

// readable writes JSON with no needless escapes.
func readable(value any) string {
	if raw, ok := value.(json.RawMessage); ok {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil {
			return string(raw)
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func number(r *http.Request, name string, otherwise int) (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.URL.Query().Get(name), strconv.Itoa(otherwise)))
	if err != nil || n < 0 {
		return 0, &web.Error{Status: http.StatusBadRequest, Parameter: name, Message: name + ": want a whole number, 0 or more"}
	}
	return n, nil
}

// workersOf returns a topology's workers. It is an error if there are none.
func (s *server) workersOf(ctx context.Context, name string) (*snapshot, []inspect.Worker, error) {
	seen, err := s.describe(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	if len(seen.Workers) == 0 {
		return nil, nil, fmt.Errorf("topology %q has no workers", name)
	}
	return seen, s.cluster.Workers(seen.Description), nil
}

// A sample holds the tuples that a tap has seen.
type sample struct {
	Tuples []tupleView `json:"tuples,omitempty"`
	Unseen string      `json:"unseen,omitempty"`
}

type tupleView struct {
	Time      time.Time `json:"time,omitzero"`
	Component string    `json:"component"`
	Task      int       `json:"task"`
	Stream    string    `json:"stream"`
	Cause     string    `json:"cause,omitempty"`
	Fields    []field   `json:"fields,omitempty"`
}

func (s *server) tap(r *http.Request) (found sample, _ error) {
	limit, err := number(r, "n", 20)
	if err != nil {
		return found, err
	}
	_, workers, err := s.workersOf(r.Context(), r.FormValue("topology"))
	if err != nil {
		return found, err
	}
	tuples, err := inspect.Tap(r.Context(), workers, r.FormValue("component"), r.FormValue("stream"), limit, tapWait)
	if len(tuples) == 0 {
		return found, err
	}
	for _, t := range tuples {
		shown := tupleView{Time: t.At, Component: r.FormValue("component"), Task: t.Task, Stream: t.Stream}
		for i, value := range t.Values[:min(len(t.Values), len(t.Fields))] {
			shown.Fields = append(shown.Fields, field{t.Fields[i], readable(value)})
		}
		found.Tuples = append(found.Tuples, shown)
	}
	found.Unseen = textOf(err)
	return found, nil
}

func (s *server) logs(r *http.Request) (Logs, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*daemonTimeout)
	defer cancel()
	return s.cluster.Logs(ctx, r.FormValue("topology"), r.FormValue("after"))
}
