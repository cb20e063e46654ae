package answers

import (
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/flood"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

const (
	floodAuthors = 50
	// floodReferences limits the references in a flood, so that its removal fits in one request.
	floodReferences = 5000
)

// describeFlood gives a flood its text and its authors' names. It returns nil if there is no flood.
func describeFlood(r bolts.Reader, f flood.Flood) (*api.Flood, error) {
	if f.Posts == 0 {
		return nil, nil
	}
	answer := &api.Flood{Posts: f.Posts, Of: f.Of, Accounts: len(f.Authors), Authors: []api.FloodAuthor{}, Everyone: references(f.Authors)}
	var example marks.Mark
	if f.OneAccount {
		answer.Campaign.Authors = answer.Everyone
	} else {
		answer.Campaign.Texts = references(f.Texts)
	}
	if len(f.Texts) > 0 {
		example = f.Texts[0].Mark
	}
	leaders := f.Authors[:min(len(f.Authors), floodAuthors)]
	q := bolts.LookupQuery{Marks: []marks.Mark{example}, Span: tally.Span{From: f.First, To: f.Last + 1}}
	for _, share := range leaders {
		q.Marks = append(q.Marks, share.Mark)
	}
	examples, err := r.LookUp(q)
	if err != nil {
		return nil, err
	}
	for _, share := range leaders {
		post := examples[share.Mark]
		answer.Authors = append(answer.Authors, api.FloodAuthor{Author: share.Mark.Name(post.Author), Name: post.Name, Posts: share.Posts})
	}
	shown, err := r.Shown(examples[example])
	if shown {
		answer.Text = examples[example].Text
	}
	return answer, err
}

func references(shares []flood.Share) []string {
	list := []string{}
	for _, share := range shares[:min(len(shares), floodReferences)] {
		list = append(list, share.Mark.Reference())
	}
	return list
}
