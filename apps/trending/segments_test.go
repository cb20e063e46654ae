package trending

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// A tag that is usual in one region rises in another, which has a shorter past.
func TestASegmentIsJudgedAgainstItsOwnPast(t *testing.T) {
	regions := map[string][]post{"north": newTown(1, 6, 60).posts, "South": newTown(2, 6, 60).event(330, 360, 20, crash...).posts}
	regions["South"] = slices.DeleteFunc(regions["South"], func(p post) bool { return p.Time.Before(at(120)) })
	for hour := range 6 {
		regions["north"] = append(regions["north"], crowd(60*hour+59, 40, "n", "#snow")...)
	}
	regions["South"] = append(regions["South"], crowd(359, 8, "s", "#snow")...)
	var rows string
	for region, posts := range regions {
		rows += strings.ReplaceAll(lines(posts), `{"time"`, fmt.Sprintf(`{"place": {"region": %q}, "time"`, region))
	}
	r := once(t, Config{Sources: []string{fileOf(t, rows)}, SegmentFields: []string{"place.region"}, Stories: new(true)})
	expect(t, "rising everywhere", brief(r.rank(Request{By: "rising"})), "clutha:5")
	expect(t, "rising in the south", brief(r.rank(Request{By: "rising", Segment: "place.region: SOUTH"})), "snow:8 clutha:5")
	for region, posts := range regions {
		answers := func(r *run, segment string) string {
			rising, stories := r.rank(Request{By: "rising", Segment: segment}), r.stories(StoriesRequest{Segment: segment})
			all := r.rank(Request{Segment: segment})
			rising.Segment, stories.Segment, all.Segment = "", "", ""
			text, _ := json.Marshal([]any{rising, stories, all})
			return string(text)
		}
		expect(t, region, answers(r, "place.region:"+region), answers(storiesRun(t, posts), ""))
	}
	expect(t, "a value that no post has", brief(r.rank(Request{Segment: "place.region:west"})), "unknown_segment")
	for _, typed := range []string{"south", "region:south", "place.region:"} {
		expectError(t, r.Check(Request{Segment: typed}), "FIELD:VALUE with one of the fields place.region")
	}
}

func TestValuesPastTheLimitAreCountedAndNotListed(t *testing.T) {
	config, dir := Config{AcceptPosts: true, Token: "secret", SegmentFields: []string{"brand", "lang"}, Retention: "1h"}, t.TempDir()
	r := start(t, config, dir)
	send := func(minute, from, to int) {
		var rows strings.Builder
		for i := from; i < to; i++ {
			fmt.Fprintf(&rows, `{"time": %d, "text": "#a", "brand": "b%d", "lang": ["en", "l%d"]}`+"\n", at(minute).Unix(), i, min(i, 1))
		}
		r.postLines(rows.String())
	}
	listed := func() string {
		s := call[api.Segments](r, "trending.segments", "")
		return fmt.Sprint(len(s.Fields[0].Values), s.Fields[0].Full, s.Fields[1], r.status().SegmentsFull)
	}
	send(0, 0, 1000)
	expect(t, "at the limit", listed(), "1000 false {lang [en l1 l0] false} []")
	_ = r.worker.Close()
	r = start(t, config, dir)
	send(0, 1000, 1001)
	expect(t, "past it", listed(), "1000 true {lang [en l1 l0] false} [brand]")
	for i := 1000; i > 960; i-- { // more segments than a task caches
		expect(t, "a brand", brief(r.rank(Request{Segment: fmt.Sprint("brand:b", i)})), "a:1")
	}
	send(100, 5000, 5001)
	send(101, 5001, 5002)
	if got := listed(); !strings.HasSuffix(got, "false {lang [en l1] false} []") {
		t.Errorf("after retention: %s", got)
	}
}
