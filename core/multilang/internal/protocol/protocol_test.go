package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// take empties a protocol's output, and names each message in it.
func take(t *testing.T, out *[]byte) (names []string) {
	t.Helper()
	for text := range strings.SplitSeq(strings.TrimSuffix(string(*out), "\nend\n"), "\nend\n") {
		var m struct {
			ID              json.RawMessage
			Command, Stream string
		}
		switch err := json.Unmarshal([]byte(text), &m); {
		case text == "":
		case err != nil:
			t.Fatal(err)
		case m.Command != "":
			names = append(names, strings.TrimSuffix(m.Command+" "+string(m.ID), ` ""`))
		case m.Stream != "":
			names = append(names, m.Stream)
		default:
			names = append(names, strings.Trim(string(m.ID), `"`))
		}
	}
	*out = nil
	return names
}

func want(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// A rig is a bolt with a clock that the test moves.
type rig struct {
	*Bolt[held]
	now      time.Time
	sent     int
	verdicts []string
}

type held struct {
	rig *rig
	n   int
}

func (h held) Ack()           { h.rig.verdicts = append(h.rig.verdicts, fmt.Sprint("ack ", h.n)) }
func (h held) Fail(err error) { h.rig.verdicts = append(h.rig.verdicts, fmt.Sprint(err, " ", h.n)) }

func newRig() *rig {
	r := new(rig)
	r.Bolt = NewBolt[held](0, 1024, func() time.Time { return r.now })
	return r
}

func (r *rig) send(n int) {
	for range n {
		r.sent++
		r.Send(held{r, r.sent}, wire.Input{})
	}
}

// work feeds so many tuples to a child that takes cost over each. It returns the
// most that were ever unread, and the longest that the child was silent.
func (r *rig) work(t *testing.T, tuples int, cost time.Duration, acks bool) (deepest int, silence time.Duration) {
	spoke := r.now
	for goal := r.sent + tuples; r.sent < goal; {
		before := r.sent
		for !r.Full() {
			r.send(1)
		}
		deepest = max(deepest, r.sent-before)
		for _, name := range take(t, &r.Out) {
			if name == "__heartbeat" {
				r.Sync()
			} else {
				r.now = r.now.Add(cost)
				if !acks {
					continue
				}
				r.Settle(wire.ParseID(name), nil)
			}
			silence, spoke = max(silence, r.now.Sub(spoke)), r.now
		}
		if !r.HalfEmpty() {
			t.Fatal("the child has read everything, and the bolt still waits")
		}
	}
	return deepest, silence
}

func TestTheWindowFollowsTheChildsSpeed(t *testing.T) {
	for _, acks := range []bool{true, false} {
		r := newRig()
		if deepest, silence := r.work(t, 20, time.Second, acks); deepest != 1 || silence != time.Second {
			t.Errorf("acks %v: a slow child had %d tuples unread, and was silent for %v", acks, deepest, silence)
		}
		if deepest, _ := r.work(t, 5000, 10*time.Microsecond, acks); deepest != 1024 {
			t.Errorf("acks %v: a fast child had at most %d tuples unread", acks, deepest)
		}
		if _, silence := r.work(t, 1100, time.Second, acks); silence > holderStride*time.Second {
			t.Errorf("acks %v: a child that slowed down all at once was silent for %v", acks, silence)
		}
		if deepest, _ := r.work(t, 20, time.Second, acks); deepest != 1 {
			t.Errorf("acks %v: after slowing down it still had %d tuples unread", acks, deepest)
		}
	}
}

func TestLargeTuplesFillTheWindow(t *testing.T) {
	r := newRig()
	r.work(t, 5000, time.Microsecond, true)
	large, _ := core.ValueOf(strings.Repeat("x", 1<<20))
	n := 0
	for ; !r.Full(); n++ {
		r.Send(held{r, 0}, wire.Input{Values: core.Values{large}})
	}
	if n != 4 {
		t.Errorf("%d MiB are unread, want 4", n)
	}
}

func TestTheLastAckWaitsForWhatMayFollowIt(t *testing.T) {
	r := newRig()
	r.send(2)
	r.Settle(1, nil)
	r.Settle(2, nil)
	want(t, r.verdicts, "ack 1")
	want(t, take(t, &r.Out), "1", "2", "__heartbeat")
	r.Sync()
	want(t, r.verdicts, "ack 1", "ack 2")
}

func TestTicksDoNotPileUpAndAreAlwaysGoodAnchors(t *testing.T) {
	r := newRig()
	r.Tick(core.Value{})
	r.Tick(core.Value{})
	r.Pulse()
	want(t, take(t, &r.Out), "__tick", "__heartbeat")
	r.Sync()
	r.Sync() // one that nobody asked for
	r.Tick(core.Value{})
	want(t, take(t, &r.Out), "__tick", "__heartbeat")
	if anchors, err := r.Anchors(nil, []int64{-1}); !r.Settle(-1, nil) || len(anchors) > 0 || err != nil {
		t.Errorf("a tick as an anchor gave %v, %v", anchors, err)
	}
}

func TestSettledAndUnknownIDs(t *testing.T) {
	r := newRig()
	r.send(2)
	r.Settle(1, errors.New("fail"))
	for _, id := range []int64{0, 1, 3} {
		if _, err := r.Anchors(nil, []int64{2, id}); err == nil || r.Settle(id, nil) {
			t.Errorf("the id %d was taken as open", id)
		}
	}
	want(t, r.verdicts, "fail 1")
}

func TestOnlyTuplesThatWereReadExpire(t *testing.T) {
	r := newRig()
	r.send(1)
	r.Pulse()
	r.send(2)
	r.Sync()
	r.Expire(errors.New("expire"))
	want(t, r.verdicts)
	r.Expire(errors.New("expire"))
	r.Expire(errors.New("expire"))
	want(t, r.verdicts, "expire 1")
	if _, err := r.Anchors(nil, []int64{1}); err != nil || !r.Settle(1, nil) {
		t.Errorf("a late word on an expired tuple is held against the child: %v", err)
	}
	r.Abandon(errors.New("lose"))
	want(t, r.verdicts, "expire 1", "lose 2", "lose 3")
}

func startedSpout(t *testing.T) *Spout {
	s := NewSpout()
	s.SetActive(true)
	s.Poll()
	want(t, take(t, &s.Out))
	s.Greeted()
	s.Poll()
	s.Poll()
	want(t, take(t, &s.Out), "activate")
	s.Sync()
	want(t, take(t, &s.Out), "next")
	return s
}

func TestASpoutHasOneCommandAtATime(t *testing.T) {
	s := startedSpout(t)
	s.Settle(s.Track(wire.Message{ID: int64(1)}), wire.Ack)
	s.Settle(s.Track(wire.Message{ID: "1"}), wire.Fail)
	want(t, take(t, &s.Out))
	if polled, emitted := s.Sync(); !polled || !emitted {
		t.Errorf("polled %v, emitted %v", polled, emitted)
	}
	s.Poll()
	s.SetActive(false)
	for _, command := range []string{"ack 1", `fail "1"`, "deactivate"} {
		want(t, take(t, &s.Out), command)
		s.Sync()
	}
	s.Sync()
	s.Poll()
	want(t, take(t, &s.Out))
}

func TestALostChildsTuplesAreReplayedAndKeptFromItsSuccessor(t *testing.T) {
	s := startedSpout(t)
	ids := map[string]uint64{}
	for _, name := range []string{"told", "queued", "fails later", "acked later"} {
		ids[name] = s.Track(wire.Message{ID: name})
	}
	s.Sync()
	s.Settle(ids["told"], wire.Fail)
	s.Settle(ids["queued"], wire.Fail)
	s.Lost()
	s.Out = nil
	s.Greeted()
	s.Sync()
	s.End()
	s.Settle(ids["fails later"], wire.Fail)
	s.Settle(ids["acked later"], wire.Ack)
	for _, verdict := range []string{wire.Fail, wire.Ack} {
		if s.Done() {
			t.Fatal("done, with tuples to replay")
		}
		var replayed []string
		s.Replay(func(m wire.Message, id uint64) {
			replayed = append(replayed, m.ID.(string))
			s.Settle(id, verdict)
		})
		want(t, replayed, "queued", "told", "fails later")
	}
	want(t, take(t, &s.Out), "activate")
	if !s.Done() {
		t.Error("not done")
	}
}
