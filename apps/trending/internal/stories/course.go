package stories

import "github.com/gust-stream/gust/apps/trending/internal/postlog"

// Course counts the posts of a story in a query's window, which need not be the one
// in which the story was found.
func Course(source Source, q *Query, s *Story) (postlog.Match, error) {
	matches, err := source.Match(postlog.MatchQuery{Scope: newFinder(source, q).window, Groups: [][]postlog.Pattern{s.patterns}})
	if err != nil {
		return postlog.Match{}, err
	}
	return matches.Groups[0], nil
}
