package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/bolttest"
	"github.com/gust-stream/gust/internal/testing/livetest"
)

func TestJetstreamResumesWithNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	j := livetest.NewJetstream(t)
	j.Create("early", "from before the start")
	r := newRig(t, j.Source()+"?wantedCollections=app.bsky.feed.post&wantedCollections=app.bsky.feed.like#idle=500ms").start()
	crowd := livetest.NewCrowd(j, 1)
	r.awaitStream(&j.Server)
	for _, step := range []func(){
		func() {},
		func() { j.Down(); crowd.Post(50); j.Up() },
		j.Freeze,
		func() { r.fail.Store(true) },
		func() { r.stop(); crowd.Post(50); r.start() },
	} {
		crowd.Post(200)
		step()
		crowd.Post(200)
		r.awaitPosts(crowd.Posts)
	}
	expect(t, "gaps", len(r.feed().Gaps), 0)
	expect(t, "silence is noticed", strings.Contains(r.logged(), "silent for 500ms"), true)
	for _, request := range j.Requests() {
		expect(t, "collections", len(request.URL.Query()["wantedCollections"]), 2)
		expect(t, "Mastodon's token", request.Header.Get("Authorization"), "")
	}
}

func TestJetstreamReadsWhatPassedBeforeItsFirstEvent(t *testing.T) {
	t.Parallel()
	j := livetest.NewJetstream(t)
	r := newRig(t, j.Source()).start()
	r.awaitStream(&j.Server)
	r.stop()
	crowd := livetest.NewCrowd(j, 2)
	crowd.Post(20)
	r.start().awaitPosts(crowd.Posts)
	expect(t, "gaps", len(r.feed().Gaps), 0)
	expect(t, "the first query", j.Requests()[0].URL.RawQuery, "wantedCollections=app.bsky.feed.post")
}

func TestJetstreamReportsWhatTheServerHasForgotten(t *testing.T) {
	t.Parallel()
	j := livetest.NewJetstream(t)
	first := j.Create("a", "read from the user's cursor")
	r := newRig(t, fmt.Sprint(j.Source(), "?cursor=", first.Created.UnixMicro())).start()
	r.awaitPosts([]livetest.Post{first})
	j.Down()
	time.Sleep(2 * time.Millisecond) // for a time of its own
	lost := j.Create("b", "lost")
	j.Expire()
	last := j.Create("c", "kept")
	j.Up()
	r.awaitPosts([]livetest.Post{first, last})
	gap := r.awaitGap("no longer has")
	expect(t, "the gap holds the lost post", !gap.From.After(lost.Created) && gap.To.After(lost.Created), true)

	r.stop()
	expect(t, "the gap after a restart", r.start().awaitGap("no longer has").To.Equal(gap.To), true)
}

func TestALongMessageIsOneBrokenRow(t *testing.T) {
	t.Parallel()
	j := livetest.NewJetstream(t)
	r := newRig(t, j.Source()).start()
	r.awaitStream(&j.Server)
	j.Create("a", strings.Repeat("x", 3<<20))
	r.awaitRows("the message is longer than the limit of 1 MiB")
	j.Down()
	j.Up()
	after := j.Create("b", "short")
	r.awaitPosts([]livetest.Post{{}, after})
}

func TestAPositionIsBoundedAndSurvivesSaving(t *testing.T) {
	p := newProgress(position{Version: positionVersion})
	var forgotten int64
	for i := range maxRecent + 10 {
		forgotten = p.remember(mark{at: int64(i), hash: uint64(i) << 40}, 0)
	}
	expect(t, "marks, hashes and the latest forgotten", fmt.Sprint(len(p.Recent), len(p.seen), forgotten), fmt.Sprint(maxRecent, maxRecent, 9))
	saved, _ := (&spout{emitted: p.position}).save(1)
	back, err := decodePosition(saved[positionName])
	expect(t, "the marks", fmt.Sprint(back.Recent, err), fmt.Sprint(p.Recent, nil))
	_, err = decodePosition([]byte(`{"Version": 2}`))
	expectError(t, err, "version 2")
	_, err = decodePosition([]byte(`{"Version": 1, "Recent": "AAAA"}`))
	expectError(t, err, "damaged")
}

func TestAnOutageAtTheFirstStartLosesNothing(t *testing.T) {
	t.Parallel()
	j, m := livetest.NewJetstream(t), livetest.NewMastodon(t)
	for source, mock := range map[string]interface {
		livetest.Network
		Down()
		Up()
	}{j.Source(): j, m.Source(): m} {
		mock.Down()
		r, crowd := newRig(t, source).start(), livetest.NewCrowd(mock, 5)
		r.await("a failed try", func() bool { return r.feed().Error != "" })
		bolttest.AwaitOutage(t, r.worker, "the feed ")
		crowd.Post(20)
		mock.Up()
		r.awaitPosts(crowd.Posts)
		bolttest.AwaitNoOutage(t, r.worker)
	}
}
