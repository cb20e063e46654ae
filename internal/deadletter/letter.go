// Package deadletter is the stored form of dead letters, and of the requests to replay them.
//
// The engine writes dead letters and replays them. Nimbus and the commands use this package to
// list them, and to ask for a replay, whether or not the topology runs. docs/formats.md has the files.
package deadletter

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Version is the version of the dead letters that this build writes. Version 1 is read too.
const Version = 2

const (
	// MaxListed is the most dead letters that one call returns.
	MaxListed = 1000
	// maxShownValues bounds the bytes of the values of a listed dead letter. The store has them whole.
	maxShownValues = 64 << 10
	maxShownCause  = 4 << 10
)

// A Source has the dead letters of one topology.
type Source interface {
	// List returns the latest dead letters of one component, or with "" of all.
	List(ctx context.Context, component string, limit int) (Listing, error)
	// RequestReplay asks the topology to replay the dead letters of one component, or with "" of all.
	// It returns once the request is stored.
	RequestReplay(ctx context.Context, component string) (Replay, error)
}

// A Listing is what [Source.List] returns.
type Listing struct {
	// Letters are newest first. They have no exact tuple, and large values are truncated.
	Letters []Letter `json:"letters"`
	// Replay is the latest replay, or nil if none was ever requested.
	Replay *Replay `json:"replay,omitempty"`
}

// A Letter is a dead letter: one line of a file in [Folder].
type Letter struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Component and Task gave the tuple up, and their metrics count it. That is the bolt
	// which rejected it, or the spout whose retries ran out.
	Component string `json:"component"`
	Task      int    `json:"task"`
	Source    string `json:"source"`
	Stream    string `json:"stream"`
	// Values are for people to read. JSON cannot hold every value exactly.
	Values map[string]json.RawMessage `json:"values"`
	// Types names the type of each value that is not a string, though JSON shows it as one.
	Types map[string]string `json:"types,omitempty"`
	Cause string            `json:"cause"`
	// FailedIn is the component in which a spout's tuple last failed.
	FailedIn string `json:"failed_in,omitempty"`

	// Grouping is that of the bolt's input. Index is the task's place among the component's Tasks.
	Grouping string `json:"grouping,omitempty"`
	Index    int    `json:"index,omitempty"`
	Tasks    int    `json:"tasks,omitempty"`
	// Tuple has the exact values: a map by field name, in the tuple encoding.
	Tuple []byte `json:"tuple,omitempty"`

	// Truncated is set in a listed dead letter whose values are not shown whole.
	Truncated bool `json:"truncated,omitempty"`
}

// OfSpout reports whether a spout gave the tuple up, after its retries.
func (l *Letter) OfSpout() bool { return l.Component == l.Source }

var retriesRanOut = regexp.MustCompile(`^failed \d+ times: `)

// Parse reads one line. A damaged line gives a dead letter of version 0, whose cause says so.
func Parse(line []byte, file string) (l Letter) {
	if json.Unmarshal(line, &l) != nil || l.Component == "" {
		text, _ := json.Marshal(string(line))
		return Letter{Cause: fmt.Sprintf("a line of %s is damaged", file), Values: map[string]json.RawMessage{"line": text}}
	}
	// Version 1 names the bolt in which a spout's tuple failed, though the spout counts the dead letter.
	if l.Version == 1 && retriesRanOut.MatchString(l.Cause) {
		l.Component, l.FailedIn = l.Source, l.Component
	}
	return l
}

// shown returns the dead letter as it is listed.
func (l Letter) shown() Letter {
	l.Tuple, l.Grouping, l.Index, l.Tasks = nil, "", 0, 0
	l.Cause = Truncate(l.Cause, maxShownCause)
	// The smallest values come first, so that a large one takes only the room that they leave.
	names := slices.SortedFunc(maps.Keys(l.Values), func(a, b string) int { return len(l.Values[a]) - len(l.Values[b]) })
	l.Values = maps.Clone(l.Values)
	room := maxShownValues
	for i, name := range names {
		value, share := l.Values[name], room/(len(names)-i)
		if len(value) > share {
			l.Values[name], l.Truncated = truncateJSON(value, share), true
		}
		room -= min(len(value), share)
	}
	return l
}

// truncateJSON returns a JSON string with the start of a string, or with the start of another value's JSON.
func truncateJSON(value json.RawMessage, limit int) json.RawMessage {
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	// Escapes make the JSON longer than the text.
	for keep := limit; ; keep /= 2 {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(Truncate(text, keep)) // A string cannot fail.
		if out.Len() <= limit+len("\"…\"\n") || keep == 0 {
			return bytes.TrimSpace(out.Bytes())
		}
	}
}

// Truncate returns at most limit bytes of text, followed by "…" if there was more.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func newestFirst(a, b Letter) int { return b.Time.Compare(a.Time) }
