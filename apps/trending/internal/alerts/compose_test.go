package alerts

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

// A scriptedFeed moves to its next state at each commit. A state is a sample's
// text, and then a "-" for each removal so far. The text "gone" is a hidden story.
type scriptedFeed struct {
	states  []string
	commits int
}

func (f *scriptedFeed) state() string { return f.states[min(f.commits, len(f.states)-1)] }

func (f *scriptedFeed) compose(context.Context) (*message, error) {
	text := strings.TrimRight(f.state(), "-")
	if text == "gone" {
		return nil, errGone
	}
	return &message{Sample: sample{Text: text}}, nil
}

func (f *scriptedFeed) removals(context.Context) (removals, error) {
	return removals{revision: int64(strings.Count(f.state(), "-"))}, nil
}

func (f *scriptedFeed) awaitCommit(context.Context) error {
	f.commits++
	return nil
}

func TestWhatIsRemovedDuringTheCommitIsNotSent(t *testing.T) {
	for _, c := range []struct{ name, states, want string }{
		{"nothing changes", "a", "a after 1"},
		{"the sample is erased", "a b-", "b after 2"},
		{"two samples are erased", "a b- c--", "c after 3"},
		{"the erasure had reached only one task", "a- b-", "b after 2"},
		{"other posts are erased all the time", "a a- a-- a---", "a after 1"},
		{"new posts change the sample all the time", "a b c d e", "b after 2"},
		{"the story is hidden", "a gone-", errGone.Error()},
	} {
		f := &scriptedFeed{states: strings.Fields(c.states)}
		m, err := composeCommitted(t.Context(), f)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(m.Sample.Text, " after ", f.commits)
		}
		expect(t, c.name+": "+got, c.name+": "+c.want)
	}
}
