package history

import (
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A track is a history entry that is still being followed through the lists.
type track struct {
	api.HistoryEntry
	row Row   // row comes from the latest list that had the entry.
	end int64 // end is the end of the list that row comes from.
}

// entries follows the rows through a plan's lists.
func (p *Plan) entries(lists [][]Row) []api.HistoryEntry {
	var all, recent []*track
	byName := map[string]*track{}
	for i, rows := range lists {
		end := p.slots[i].end
		// Only a story of an overlapping or neighbouring window can be recognised under another id.
		recent = slices.DeleteFunc(recent, func(t *track) bool { return t.end < end-p.Window })
		for place, t := range match(rows, byName, recent) {
			if t == nil {
				t = &track{HistoryEntry: api.HistoryEntry{Entered: timeOf(end)}}
				all = append(all, t)
			}
			row := rows[place]
			if row.Story != "" && !slices.Contains(recent, t) {
				recent = append(recent, t)
			}
			byName[row.Story+row.Topic] = t
			// A list stands for the time since the step before it.
			t.add(row, place+1, end, end-max(p.Span.From, tally.Floor(end-1, p.Step)))
		}
	}
	entries := make([]api.HistoryEntry, len(all))
	for i, t := range all {
		entries[i] = t.HistoryEntry
	}
	return entries
}

// match returns the track that each row continues, or nil. No track is used twice.
func match(rows []Row, byName map[string]*track, recent []*track) []*track {
	tracks := make([]*track, len(rows))
	for i, row := range rows {
		// Two ids that once named one story may both be listed after it has split.
		if t := byName[row.Story+row.Topic]; !slices.Contains(tracks, t) {
			tracks[i] = t
		}
	}
	for i, row := range rows {
		if tracks[i] != nil {
			continue
		}
		var best float64
		for _, t := range recent {
			if score := similarity(row, t.row); score > best && !slices.Contains(tracks, t) {
				tracks[i], best = t, score
			}
		}
	}
	return tracks
}

// similarity is above zero if two rows are one story. They then have the same first
// term, or half of their terms in common, or a term and a sample post.
func similarity(a, b Row) float64 {
	terms, samples := common(a.Terms, b.Terms), common(a.Samples, b.Samples)
	if terms == 0 {
		return 0
	}
	share := 2 * float64(terms) / float64(len(a.Terms)+len(b.Terms))
	if a.Terms[0] != b.Terms[0] && share < 0.5 && samples == 0 {
		return 0
	}
	return share + float64(samples)
}

func common(a, b []uint64) (n int) {
	for _, hash := range a {
		if slices.Contains(b, hash) {
			n++
		}
	}
	return n
}

// add adds a list's row to the track. Of the lists with the best rank, the peak is the first with the most posts.
func (t *track) add(row Row, rank int, end, minutes int64) {
	t.row, t.end = row, end
	t.Last = timeOf(end)
	t.Stayed += 60 * minutes
	t.Ranks = append(t.Ranks, api.Rank{Time: t.Last, Rank: rank})
	if t.PeakRank == 0 || rank < t.PeakRank || rank == t.PeakRank && row.Posts > t.Posts {
		t.PeakRank, t.PeakAt = rank, t.Last
		t.Story, t.Topic, t.Title, t.Sample = row.Story, row.Topic, row.Title, row.Sample
		t.Posts, t.Authors, t.Estimated = row.Posts, row.Authors, row.Estimated
	}
}

func timeOf(minute int64) time.Time { return time.Unix(60*minute, 0).UTC() }
