package answers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/drpc"
)

// AuthorKey returns the key of an author as a person typed it.
func AuthorKey(typed string) string { return posts.AuthorKey(strings.TrimSpace(typed)) }

// A changeReader turns what a moderator typed into keys, and remembers the first error.
type changeReader struct{ err error }

func (c *changeReader) keys(list string, typed []string, keyOf func(string) string) []string {
	var keys []string
	for _, name := range typed {
		key := keyOf(name)
		if key == "" && c.err == nil {
			c.err = drpc.BadArgs("%s: a name is empty", list)
		}
		keys = append(keys, key)
	}
	return keys
}

func (c *changeReader) authors(list string, typed []string) (authors []moderation.Author) {
	for _, key := range c.keys(list, typed, AuthorKey) {
		authors = append(authors, moderation.Author{Key: key})
	}
	return authors
}

func (c *changeReader) selection(name string, typed api.Selection) moderation.Selection {
	s := moderation.Selection{
		Authors: c.authors(name+".authors", typed.Authors),
		Posts:   c.keys(name+".posts", typed.Posts, func(id string) string { return moderation.PostName(strings.TrimSpace(id)) }),
	}
	var texter marks.Texter
	for _, text := range typed.Texts {
		mark, isReference := marks.ParseReference(text)
		if !isReference {
			mark, _ = texter.Of(text)
		}
		if mark == 0 && c.err == nil {
			c.err = drpc.BadArgs("%s.texts: %.40q has no words", name, text)
		}
		s.Texts = append(s.Texts, mark.Reference())
	}
	return s
}

// Change checks a moderator's decision, and returns it in the form that the bolts take.
func (s *Service) Change(r bolts.Reader, request api.Change) (change moderation.Change, err error) {
	var c changeReader
	change = moderation.Change{
		Time: time.Now().UTC().Truncate(time.Second),
		Hide: c.keys("hide", request.Hide, s.Key), Unhide: c.keys("unhide", request.Unhide, s.Key),
		Mute: c.authors("mute", request.Mute), Unmute: c.authors("unmute", request.Unmute),
		Remove: c.selection("remove", request.Remove), Restore: c.selection("restore", request.Restore), Erase: c.selection("erase", request.Erase),
	}
	if c.err != nil {
		return change, c.err
	}
	if err := identify(r, change.Mute, change.Unmute, change.Remove.Authors, change.Restore.Authors, change.Erase.Authors); err != nil {
		return change, err
	}
	if err := s.checkBlockList(change); err != nil {
		return change, err
	}
	change.Stories, err = s.storyEdits(r, request.Stories)
	return change, err
}

func (s *Service) checkBlockList(c moderation.Change) error {
	const refusal = "%s: %.60q is in the block list: take it out of that file"
	blocked := s.Config.Blocked
	for _, topic := range c.Unhide {
		if blocked.Hidden[topic] {
			return drpc.BadArgs(refusal, "unhide", topic)
		}
	}
	for _, a := range c.Unmute {
		if blocked.Muted[a.Key] || blocked.Muted[a.ID] || blocked.Muted[AuthorKey(a.Handle)] {
			return drpc.BadArgs(refusal, "unmute", a.Key)
		}
	}
	return nil
}

// identify fills in the id and the handle of each author that has a recent stored post.
func identify(r bolts.Reader, lists ...[]moderation.Author) error {
	named := moderation.Selection{Authors: slices.Concat(lists...)}
	examples, err := r.LookUp(bolts.LookupQuery{Marks: named.Marks(), Span: bolts.AllTime})
	for _, list := range lists {
		for i, a := range list {
			// The id's mark comes first, so it wins over another author's handle.
			own := a.Marks()
			at := slices.IndexFunc(own, examples.Has)
			if at < 0 {
				continue
			}
			post := examples[own[at]]
			_, isReference := marks.ParseReference(a.Key)
			if isReference && marks.OfAuthor(post.Author) != own[at] {
				continue // The reference does not name an author.
			}
			list[i] = moderation.Author{Key: a.Key, ID: post.Author}
			if isReference {
				list[i].Key = own[at].Name(post.Author)
			}
			if AuthorKey(post.Name) != post.Author {
				list[i].Handle = post.Name
			}
		}
	}
	return err
}

// Outcome says what a change that was committed could not do.
func (s *Service) Outcome(r bolts.Reader, c moderation.Change) (outcome api.Outcome, err error) {
	note := func(code, text string) { outcome.Notes = append(outcome.Notes, api.Note{Code: code, Text: text}) }
	if !c.Restore.IsEmpty() {
		lists, err := r.Lists()
		if err != nil {
			return outcome, err
		}
		if slices.ContainsFunc(c.Restore.Marks(), marks.NewSet(lists.Erased...).Has) {
			note(api.NoteErased, "some of this was erased, and cannot be restored")
		}
	}
	if needsMarks(c.Remove) || needsMarks(c.Erase) {
		older, err := r.Older()
		if err != nil {
			return outcome, err
		}
		if older.Posts > 0 {
			const text = "%d posts up to %s were stored by an older version, which can remove them only by their author's id: those that this change names otherwise remain in the counts"
			note(api.NoteOlderHistory, fmt.Sprintf(text, older.Posts, timeOf(older.Newest).Format(time.RFC3339)))
		}
	}
	return outcome, nil
}

// needsMarks reports whether a selection may name posts by anything but their author's id.
func needsMarks(s moderation.Selection) bool {
	return len(s.Posts)+len(s.Texts) > 0 || slices.ContainsFunc(s.Authors, func(a moderation.Author) bool { return a.ID == "" })
}

// Moderation lists what moderators have decided.
func (s *Service) Moderation(r bolts.Reader) (api.Moderation, error) {
	lists, err := r.Lists()
	if err != nil {
		return api.Moderation{}, err
	}
	sorted := func(set map[string]bool) []string { return append([]string{}, slices.Sorted(maps.Keys(set))...) }
	removed, blocked := moderation.Selection{Posts: sorted(lists.Posts), Texts: sorted(lists.Texts)}, s.Config.Blocked
	examples, err := r.LookUp(bolts.LookupQuery{Marks: removed.Marks(), Span: bolts.AllTime})
	return api.Moderation{
		Hidden: sorted(lists.Hidden), Muted: sorted(lists.Muted), Removed: sorted(lists.Removed),
		Handles:      handlesOf(slices.Collect(maps.Values(lists.Known))),
		RemovedPosts: withExamples(removed.Posts, examples), RemovedTexts: withExamples(removed.Texts, examples),
		Erased: lists.Erasures, Blocked: len(blocked.Hidden) + len(blocked.Muted), Stories: storyDecisions(lists.Stories),
	}, err
}

func handlesOf(authors []moderation.Author) map[string]string {
	handles := map[string]string{}
	for _, a := range authors {
		if a.Handle != "" {
			handles[a.Key] = a.Handle
		}
	}
	return handles
}

func withExamples(names []string, examples bolts.Examples) (list []api.Removed) {
	const shown = 200 // More examples would not fit in a DRPC answer.
	for i, name := range names {
		removed := api.Removed{ID: name}
		if post, found := examples[moderation.MarkOf(name)]; found && i < shown {
			removed.Example = new(postOf(post))
		}
		list = append(list, removed)
	}
	return list
}
