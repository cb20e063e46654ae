package answers

import (
	"fmt"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/history"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A Feed is all posts up to some time.
type Feed struct {
	Span    tally.Span
	Segment string
	Volume  bolts.Volume
	Minutes []history.Piece // Minutes holds the minutes that have posts, in order.
}

// FeedUpTo returns the posts of every minute before at. If at is empty, they end at the feed's clock.
func (s *Service) FeedUpTo(r bolts.Reader, at, segment string) (Feed, error) {
	ask, err := s.parseWindow("all", at, segment)
	if err != nil {
		return Feed{}, err
	}
	w, err := r.Window(ask)
	if err != nil {
		return Feed{}, err
	}
	minutes, err := history.Minutes(r.Context, historySource{s, r, history.Kind{Segment: ask.Segment}}, w.Span)
	return Feed{w.Span, ask.Segment, w.Volume, minutes}, err
}

// A Peak is the list in which some stories of a history had their best rank.
type Peak struct {
	service *Service
	segment string
	*listing
}

// PeakOf returns the list that ends at an entry's PeakAt.
func (s *Service) PeakOf(r bolts.Reader, h api.History, e api.HistoryEntry) (Peak, error) {
	l, err := s.pastListing(r, history.Kind{Window: h.Window / 60, Segment: h.Segment}, tally.MinuteOf(e.PeakAt.Unix()))
	return Peak{s, h.Segment, l}, err
}

// Notes returns the list's notes.
func (p Peak) Notes() []api.Note { return p.notes() }

// Story returns a story of the list, and a function that counts its posts in any span.
func (p Peak) Story(r bolts.Reader, id string) (api.Story, func(tally.Span) (postlog.Match, error), error) {
	place := slices.IndexFunc(p.stories, func(s api.Story) bool { return s.ID == id })
	if place < 0 {
		return api.Story{}, nil, fmt.Errorf("the story %s has left its list", id)
	}
	count := func(span tally.Span) (postlog.Match, error) {
		l, err := p.service.prepare(r, bolts.WindowQuery{Length: span.Len(), At: &span.To, Segment: p.segment, Stories: true})
		if err != nil {
			return postlog.Match{}, err
		}
		return stories.Course(r, l.query, p.result.Stories[place])
	}
	return p.stories[place], count, nil
}
