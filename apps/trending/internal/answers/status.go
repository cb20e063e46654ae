package answers

import (
	"cmp"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
)

// Status describes the feed.
func (s *Service) Status(r bolts.Reader) (api.Status, error) {
	feed, err := r.Feed()
	status, l := s.About, feed.Ledger
	status.Syntax = cmp.Or(string(feed.Syntax), status.Syntax)
	status.Now, status.Rate, status.Faults = timeOf(feed.Now), round(feed.Rate), []string{}
	status.Posts, status.Skipped, status.Repeats = l.Posts, l.LeftOut.Skipped, l.LeftOut.Repeats
	status.Ahead, status.Edited, status.Deleted = feed.Ahead, l.LeftOut.Edited, l.LeftOut.Deleted
	status.Filtered, status.Doubted, status.SegmentsFull = l.LeftOut.Filtered, l.LeftOut.Doubted, feed.FullFields
	if feed.HasNewest {
		status.Newest, status.Arrived = timeOf(l.Newest), l.Arrived.UTC()
	}
	for _, fault := range l.LeftOut.Faults {
		status.Faults = append(status.Faults, fault.Message)
	}
	if status.Doubted > 0 {
		status.Doubt = l.LeftOut.Doubts[0].Message
	}
	for i := 0; i < len(s.Reporters) && err == nil; i++ {
		err = s.Reporters[i](r, &status)
	}
	return status, err
}

// Segments lists the values of the segment fields.
func (s *Service) Segments(r bolts.Reader, _ struct{}) (api.Segments, error) {
	fields, err := r.Segments()
	answer := api.Segments{Limit: bolts.MaxSegmentValues, Fields: []api.SegmentField{}}
	for _, f := range fields {
		answer.Fields = append(answer.Fields, api.SegmentField{Field: f.Field, Values: append([]string{}, f.Values...), Full: f.Full})
	}
	return answer, err
}
