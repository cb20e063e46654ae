package alerts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A composer is what [composeCommitted] needs of a topology.
type composer interface {
	compose(context.Context) (*message, error)
	removals(context.Context) (removals, error)
	// awaitCommit returns once all that was read is committed, and so has reached every task.
	awaitCommit(context.Context) error
}

// removals is a version that changes whenever a text may have left an alert's hour.
type removals struct {
	revision  int64 // revision is the revision of the moderators' decisions.
	retracted int64 // retracted counts the posts that edits and deletions took out.
}

// composeCommitted returns a message whose id and posts are committed.
//
// A post may be erased or hidden during the wait for the commit, so the message is then
// composed again, and must have the same texts. On a busy feed, new posts keep changing the texts. So the
// message is also accepted if nothing was removed since the commit before it was composed.
func composeCommitted(ctx context.Context, c composer) (*message, error) {
	var committed *message
	var rounds []removals
	for {
		now, err := c.removals(ctx)
		if err != nil {
			return nil, err
		}
		if len(rounds) >= 2 && rounds[len(rounds)-2] == now {
			return committed, nil
		}
		m, err := c.compose(ctx)
		if err != nil {
			return nil, err
		}
		if committed != nil && m.Title == committed.Title && m.Sample.Author == committed.Sample.Author && m.Sample.Text == committed.Sample.Text {
			return committed, nil
		}
		if err := c.awaitCommit(ctx); err != nil {
			return nil, err
		}
		committed = m
		rounds = append(rounds, now)
	}
}

// A draft is the [composer] of one alert.
type draft struct {
	*task
	alert pending
}

func (d draft) awaitCommit(ctx context.Context) error { return d.commits.await(ctx) }

func (d draft) removals(ctx context.Context) (removals, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r, end := bolts.Reader{Context: ctx, Querier: d.querier}, tally.MinuteOf(d.alert.At.Unix())
	decisions, err := r.Decisions()
	if err != nil {
		return removals{}, fmt.Errorf("reading the moderators' decisions: %w", err)
	}
	hour, err := r.Window(bolts.WindowQuery{At: &end, Length: tally.Hour})
	if err != nil {
		return removals{}, fmt.Errorf("reading its hour: %w", err)
	}
	return removals{decisions.Revision, hour.Volume.Retracted}, nil
}

// compose finds an alert's story or tag again, in the hour in which it broke out.
func (d draft) compose(ctx context.Context) (*message, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r := bolts.Reader{Context: ctx, Querier: d.querier}
	lists := d.rules.lists(d.service.Config.Stories)
	i := slices.IndexFunc(lists, func(l list) bool { return l.key() == d.alert.List })
	if i < 0 {
		return nil, finalError{errors.New("its rule is no longer given")}
	}
	all, err := lists[i].read(d.service, r, d.alert.At)
	if err != nil {
		return nil, fmt.Errorf("reading its list: %w", err)
	}
	found := d.alert.Subject.find(all)
	if found == nil || !d.rules.sustained(found) {
		return nil, errGone
	}
	if found.kind == kindTag {
		if found.sample, err = d.typicalPost(r, found); err != nil {
			return nil, fmt.Errorf("reading its sample: %w", err)
		}
	}
	m := newMessage(d.alert, found, d.link)
	m.Generated = d.service.About.Generated
	return m, nil
}

func (d draft) typicalPost(r bolts.Reader, tag *sighting) (*api.Post, error) {
	request := api.Request{N: new(100), By: "rising", At: tag.to.Format(time.RFC3339), Segment: tag.segment, Search: tag.name, Details: true}
	answer, err := d.service.Trending(r, request)
	if i := slices.IndexFunc(answer.Topics, func(t api.Topic) bool { return t.Topic == tag.name }); i >= 0 {
		return answer.Topics[i].Typical, err
	}
	return nil, err
}
