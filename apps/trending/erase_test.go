package trending

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/internal/testing/residue"
)

func (r *run) audit() (actions []string) {
	r.t.Helper()
	for _, action := range call[api.Audit](r, "trending.audit", `{"token": "secret"}`).Actions {
		change, _ := json.Marshal(action.Change)
		actions = append(actions, fmt.Sprint(action.Number, " ", string(change), " ", action.Handles))
	}
	return actions
}

// awaitErased also checks that the texts were stored, so that their absence means something.
func (r *run) awaitErased(dir string, erase func(), texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		residue.AwaitStored(r.t, text, dir)
	}
	erase()
	for _, text := range texts {
		residue.AwaitGone(r.t, text, dir)
	}
}

func TestErasureLeavesNoBytes(t *testing.T) {
	t.Parallel()
	for name, dayBytes := range map[string]int{"stored by minute": 1, "stored by day": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkErasure(t, Config{AcceptPosts: true, Token: "secret", dayBytes: dayBytes})
		})
	}
}

func checkErasure(t *testing.T, config Config) {
	dir := t.TempDir()
	r := start(t, config, dir)
	tweetOf := func(id, author, text string) tweet {
		return tweet{post: post{ID: id, Time: at(0), Author: author, Text: text}}
	}
	r.postLines(tweetLines([]tweet{
		tweetOf("1", "770001", "my quince diary #garden"), tweetOf("2", "770001", "no tag but medlar"),
		tweetOf("880003", "5", "an address in #Xylophoneville #garden"),
		tweetOf("4", "6", "kumquat pills #garden"), tweetOf("5", "7", "Kumquat pills!! #garden"), tweetOf("6", "5", "loquat stays #garden"),
	}))
	r.change(api.Change{Mute: []string{"770001"}, Remove: api.Selection{Authors: []string{"@handle_770001"}, Posts: []string{"880003"}}})

	r.awaitErased(dir, func() {
		r.change(api.Change{Erase: api.Selection{Authors: []string{"Handle_770001"}, Posts: []string{"880003"}, Texts: []string{"kumquat pills #garden"}}})
		// The eraser must go on after a crash, and later posts must not bring the words back.
		_ = r.worker.Close()
		config.Parallelism = 3
		r = start(t, config, dir)
		r.postLines(tweetLines([]tweet{tweetOf("7", "8", "kumquat pills #garden"), tweetOf("880003", "5", "#Xylophoneville")}))
	}, "quince", "medlar", "770001", "ylophoneville", "880003", "umquat")

	outcome := r.change(api.Change{Restore: api.Selection{Posts: []string{"880003"}}})
	expect(t, "restoring", fmt.Sprint(len(outcome.Notes), outcome.Notes[0].Code), "1erased")
	expect(t, "what remains", r.overview(), "1 posts, 1 tagged: garden:1")
	residue.AwaitStored(t, "loquat", dir)
	expect(t, "lists", fmt.Sprint(r.listed(), r.lists().RemovedPosts, r.lists().Erased), "[] [] [][] 3")

	author, id := marks.OfAuthor("770001").Reference(), marks.OfID("880003").Reference()
	text, _ := new(marks.Texter).Of("kumquat pills #garden")
	expect(t, "audit log", strings.Join(r.audit(), "\n"), fmt.Sprintf(`3 {"restore":{"posts":[%[2]q]}} map[]
2 {"erase":{"authors":[%[1]q],"posts":[%[2]q],"texts":[%[3]q]}} map[]
1 {"mute":[%[1]q],"remove":{"authors":[%[1]q],"posts":[%[2]q]}} map[]`, author, id, text.Reference()))
}

func TestDeletionNoticesErase(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, dir)
	const jetstream = `{"did": "did:plc:sloe", "time_us": 1714521600000000, "kind": "commit", "commit": {"operation": %q, "collection": "app.bsky.feed.post", "rkey": "3k"%s}}` + "\n"
	r.postLines(tweet{post: post{ID: "1", Time: at(0), Author: "770001", Text: "#quince"}}.line() +
		tweet{post: post{ID: "1", Time: at(1), Author: "770001", Text: "#damson"}, version: 1}.line() +
		`{"id": "2", "created_at": "2024-05-01T00:00:00Z", "content": "<p>#medlar</p>", "account": {"acct": "rowan@social.example"}}` + "\n" +
		fmt.Sprintf(jetstream, "create", `, "record": {"text": "#kumquat", "createdAt": "2024-05-01T00:00:00Z"}`))
	expect(t, "before", r.overview(), "3 posts, 3 tagged: damson:1 kumquat:1 medlar:1")
	r.awaitErased(dir, func() {
		r.postLines(deletionLine("1") + `{"event": "delete", "payload": "2"}` + "\n" + fmt.Sprintf(jetstream, "delete", ""))
	}, "damson", "770001", "medlar", "rowan", "kumquat", "sloe")
	residue.AwaitGone(t, "quince", dir)
	expect(t, "after", r.overview(), "0 posts, 0 tagged: ")
}

func TestErasureTakesAPostsWordsOutOfADecision(t *testing.T) {
	t.Parallel()
	r := serve(t, Config{}, newTown(1, 3, 100).event(150, 180, 20, crash...).posts, "")
	story := about(t, r.stories(StoriesRequest{}).Stories, "glasgow")
	r.change(api.Change{Stories: api.StoryChange{Hide: []string{story.ID}}})
	expect(t, "before", r.lists().Stories[0].Found, story.Title)
	var authors []string
	for i := range 20 {
		authors = append(authors, fmt.Sprint("u", 301+i))
	}
	r.change(api.Change{Erase: api.Selection{Authors: authors}})
	expect(t, "after", r.lists().Stories[0], api.StoryDecision{ID: story.ID, Hidden: true})
	expect(t, "audit log", r.audit()[1], fmt.Sprintf(`1 {"stories":{"hide":[%q]}} map[]`, story.ID))
}

func TestReleasedStateSaysWhatRemains(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "store"), os.DirFS("testdata/released/store")); err != nil {
		t.Fatal(err)
	}
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, dir)
	r.post(crowd(2, 2, "new", "#scam"))
	notes := r.change(api.Change{Remove: api.Selection{Texts: []string{"#scam"}}}).Notes
	if len(notes) != 1 || notes[0].Code != api.NoteOlderHistory || !strings.HasPrefix(notes[0].Text, "5 posts up to 2024-05-01T00:01:00Z") {
		t.Errorf("notes: %v", notes)
	}
	expect(t, "by text", r.overview(), "5 posts, 4 tagged: garden:3 scam:2")
	expect(t, "samples", len(call[api.TopicAnswer](r, "topic", `{"topic": "scam", "details": true}`).Recent), 1)
	r.awaitErased(dir, func() {
		expect(t, "notes by author", len(r.change(api.Change{Erase: api.Selection{Authors: []string{"bot0"}}}).Notes), 0)
	}, "bot0", "#garden #scam")
	expect(t, "by author", r.overview(), "4 posts, 3 tagged: garden:2 scam:1")
}
