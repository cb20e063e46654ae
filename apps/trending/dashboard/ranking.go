package dashboard

import (
	"context"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

const (
	// lookBack is the part of a window by which the ranking that movement is
	// measured against ends earlier: five minutes, for an hour.
	lookBack = 12
	// earlierLife bounds how long that ranking is reused, as late posts change it.
	earlierLife = 10 * time.Second
	// earlierDepth is how far down it a topic may have been, and still not be new.
	// A longer list is compared with one of its own length.
	earlierDepth = 100
)

// A ranking is an answer as the page shows it.
type ranking struct {
	api.Answer
	Topics []rankedTopic `json:"topics"`
	Since  time.Time     `json:"since,omitzero"` // where the earlier ranking ends, if there is one
}

type rankedTopic struct {
	api.Topic
	Moved int  `json:"moved,omitempty"` // places up since the earlier ranking
	New   bool `json:"new,omitempty"`   // it was not in the earlier ranking
}

// A ranker makes one view's rankings, one at a time.
type ranker struct {
	d       *dashboard
	request api.Request
	earlier earlier
}

// earlier is the ranking that movement is measured against.
type earlier struct {
	version version
	read    time.Time
	places  map[string]int // nil if there were no posts to rank
}

type version struct {
	by      string
	end     int64
	changes int64
}

func (r *ranker) fetch(ctx context.Context) (any, error) {
	changes := r.d.changes.Load()
	answer, err := r.neverBlank(ctx)
	if err != nil {
		return nil, err
	}
	result := ranking{Answer: answer, Topics: make([]rankedTopic, len(answer.Topics))}
	for i, topic := range answer.Topics {
		result.Topics[i].Topic = topic
	}
	if r.request.Search != "" || len(answer.Topics) == 0 {
		return result, nil
	}
	since := answer.To.Add(-max(time.Minute, answer.To.Sub(answer.From)/lookBack).Truncate(time.Minute))
	if err := r.readEarlier(ctx, version{answer.By, since.Unix(), changes}); err != nil {
		return nil, err
	}
	if r.earlier.places != nil {
		result.Since = since
		for place := range result.Topics {
			topic := &result.Topics[place]
			before, listed := r.earlier.places[topic.Topic.Topic]
			topic.New = !listed
			if listed {
				topic.Moved = before - place
			}
		}
	}
	return result, nil
}

// neverBlank ranks by authors when nothing rises, and keeps the notes that say why.
func (r *ranker) neverBlank(ctx context.Context) (api.Answer, error) {
	answer, err := ask[api.Answer](ctx, r.d, api.FuncTrending, r.request)
	if err != nil || answer.By != "rising" || len(answer.Topics) > 0 {
		return answer, err
	}
	request, notes := r.request, answer.Notes
	request.By = "authors"
	answer, err = call[api.Answer](ctx, r.d.caller, api.FuncTrending, request)
	answer.Notes = notes
	return answer, err
}

func (r *ranker) readEarlier(ctx context.Context, v version) error {
	if v == r.earlier.version && time.Since(r.earlier.read) < earlierLife {
		return nil
	}
	depth := earlierDepth
	if r.request.N != nil {
		depth = max(depth, *r.request.N)
	}
	request := api.Request{
		N: &depth, By: v.by, Window: r.request.Window, At: time.Unix(v.end, 0).UTC().Format(time.RFC3339), Segment: r.request.Segment,
	}
	answer, err := call[api.Answer](ctx, r.d.caller, api.FuncTrending, request)
	if err != nil {
		return err
	}
	r.earlier = earlier{version: v, read: time.Now()}
	if answer.Posts > 0 {
		r.earlier.places = map[string]int{}
		for place, topic := range answer.Topics {
			r.earlier.places[topic.Topic] = place
		}
	}
	return nil
}
