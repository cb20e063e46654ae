package engine

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/testing/memtest"
	"github.com/gust-stream/gust/storage/blob"
)

// Each worker of a pair has a task of the bolt and one of the spout.
const (
	leadersBolt = 1 + iota
	followersBolt
	leadersSpout
	followersSpout
)

// pair starts two workers whose spouts emit nothing.
func pair(t *testing.T) (runs [2]*Run) {
	type word struct{ Word string }
	topology := core.NewTopology("t")
	topology.Spout("in", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[word](core.DefaultStream)}, Open: func(*core.Task) (core.Spout, error) {
		return core.Spout{Next: func() error { return core.ErrIdle }}, nil
	}}).Parallelism(2)
	topology.Bolt("count", core.Keyed("n", func(_ word, n *int, _ *core.Out[struct{}]) error { *n++; return nil })).
		From("in", core.Fields("word")).Parallelism(2)
	plan, err := (*graph.Topology)(topology).Compile(nil)
	if err != nil {
		t.Fatal(err)
	}
	var listeners [2]net.Listener
	var peers []Peer
	for i := range listeners {
		if listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			t.Fatal(err)
		}
		peers = append(peers, Peer{listeners[i].Addr().String(), []int{leadersBolt + i, leadersSpout + i}})
	}
	var starting sync.WaitGroup
	var errs [2]error
	store := blob.NewMemory()
	for i := range runs {
		starting.Go(func() {
			runs[i], errs[i] = Start(t.Context(), plan, Options{
				Blobs: store, Logger: slog.New(slog.DiscardHandler), Placement: Placement{Listener: listeners[i], Peers: peers, Self: i},
			})
		})
	}
	starting.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { <-runs[0].closed; <-runs[1].closed })
	return runs
}

// FuzzPeer gives a frame to a running worker as if it came from the other worker. The worker
// must not crash, hang or take memory out of proportion.
func FuzzPeer(f *testing.F) {
	add := func(kind byte, content []byte) {
		f.Add(true, append([]byte{kind}, content...))
		f.Add(false, append([]byte{kind}, content...))
	}
	b := &tuple.Batch{Anchors: []tuple.Anchor{{Root: 1, Edge: 2}}}
	b.Add(tuple.Row{Hash: tuple.Hash("a"), Anchors: 1}, []tuple.Value{tuple.String("a")})
	for _, ends := range [][2]int{{followersSpout, leadersBolt}, {leadersSpout, followersBolt}} {
		link := wire.AppendUint32(nil, uint32(linkBetween(ends[0], ends[1])))
		add(frameBatch, tuple.AppendBatch(slices.Clone(link), b))
		add(frameBatch, tuple.AppendBatch(slices.Clone(link), &tuple.Batch{Weight: tuple.RowWeight, Mark: tuple.Barrier, Checkpoint: 1<<32 | 9}))
		add(frameCredit, wire.AppendUint64(wire.AppendUint64(link, 100), 1000))
	}
	add(frameAcks, tuple.AppendAnchors(wire.AppendUint16(nil, leadersSpout), b.Anchors))
	null := tuple.Append(nil, tuple.Value{})
	for kind, content := range []any{
		frameControl: control{Kind: controlBarrier, Number: 1, Upload: &upload{Tasks: []taskPart{{Task: followersBolt}}}},
		frameFailure: failure{Spout: leadersSpout, Task: followersBolt, Root: 1},
		frameMessage: message{leadersBolt, "m", null},
		frameQuery:   queryFrame{1, leadersBolt, "n", null, []*tuple.Key{{Text: "a"}, nil}},
		frameCancel:  uint64(1),
		frameReply:   replyFrame{ID: 1, Values: [][]byte{null}},
	} {
		if content != nil {
			v, _ := tuple.Of(content)
			add(byte(kind), tuple.Append(nil, v))
		}
	}
	f.Fuzz(func(t *testing.T, toLeader bool, frame []byte) {
		runs, self := pair(t), 1
		if toLeader {
			self = 0
		}
		a, err := runs[self].sessionOf(t.Context(), runs[self].plan.Node("count"))
		if err != nil {
			t.Fatal(err)
		}
		p := &reader{peer: a.peers[1-self], conn: a.peers[1-self].data}
		memtest.Within(t, 1024*len(frame)+16<<20, func() {
			if p.receive(frame) != nil {
				return
			}
			for range 2 { // a task takes its calls ahead of a batch
				for _, r := range a.runners {
					served := make(chan struct{})
					r.Inbox.Call(func() { close(served) })
					a.await(served)
				}
			}
		})
	})
}

func TestASnapshotOfAnothersTaskIsRefused(t *testing.T) {
	r := pair(t)[0]
	a, err := r.sessionOf(t.Context(), r.plan.Node("count"))
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range []int{0, leadersBolt, followersSpout + 1} {
		v, _ := tuple.Of(control{Kind: controlBarrier, Upload: &upload{Tasks: []taskPart{{Task: id}}}})
		if err := (&reader{peer: a.peers[1]}).receive(tuple.Append([]byte{frameControl}, v)); err == nil || !strings.Contains(err.Error(), "not its own") {
			t.Errorf("task %d: got %v", id, err)
		}
	}
}

func TestTapsAreLimited(t *testing.T) {
	r := pair(t)[0]
	for range maxTaps {
		r.retap(&tap{node: r.plan.Node("in")}, true)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := r.Tap(ctx, "in", "", 1); err == nil || !strings.Contains(err.Error(), "16 taps are open") {
		t.Errorf("got %v", err)
	}
}
