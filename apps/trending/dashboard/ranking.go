package dashboard

import (
	"context"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

const (
	// A topic's movement is measured against an earlier ranking, which ends 1/lookBack of a window before this
	// one. For a window of an hour, that is five minutes.
	lookBack = 12
	// earlierTTL limits how long the earlier ranking is cached, because late posts change it.
	earlierTTL = 10 * time.Second
	// earlierDepth is the length of the earlier ranking. A topic that is not in it is shown as new. A longer
	// list is compared with an earlier ranking of its own length.
	earlierDepth = 100
)

// A ranking is an answer as the page shows it.
type ranking struct {
	api.Answer
	Topics []rankedTopic `json:"topics"`
	Since  time.Time     `json:"since,omitzero"` // Since is the end of the earlier ranking, if there is one.
}

type rankedTopic struct {
	api.Topic
	Moved int  `json:"moved,omitempty"` // Moved is how many places the topic rose since the earlier ranking.
	New   bool `json:"new,omitempty"`   // New says that the topic was not in the earlier ranking.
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
	ranks   map[string]int // ranks is nil if there were no posts to rank.
}

type version struct {
	by      string
	end     int64
	changes int64
}

func (r *ranker) fetch(ctx context.Context) (any, error) {
	changes := r.d.changes.Load()
	answer, err := r.rankOrFallBack(ctx)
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
	if r.earlier.ranks != nil {
		result.Since = since
		for rank := range result.Topics {
			topic := &result.Topics[rank]
			before, listed := r.earlier.ranks[topic.Topic.Topic]
			topic.New = !listed
			if listed {
				topic.Moved = before - rank
			}
		}
	}
	return result, nil
}

// rankOrFallBack ranks by authors when nothing is rising, and keeps the notes that say why.
func (r *ranker) rankOrFallBack(ctx context.Context) (api.Answer, error) {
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
	if v == r.earlier.version && time.Since(r.earlier.read) < earlierTTL {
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
		r.earlier.ranks = map[string]int{}
		for rank, topic := range answer.Topics {
			r.earlier.ranks[topic.Topic] = rank
		}
	}
	return nil
}
