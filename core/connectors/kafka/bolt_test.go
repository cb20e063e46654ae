//go:build integration

package kafka

import (
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
)

func write[T any](t *testing.T, address, guarantee string, items []T) *run {
	now := make(chan struct{})
	close(now)
	return writeAfter(t, address, guarantee, items, now)
}

// writeAfter starts a topology that passes items to the bolt once gate is closed.
func writeAfter[T any](t *testing.T, address, guarantee string, items []T, gate <-chan struct{}) *run {
	t.Helper()
	topology := core.NewTopology("write").Set(core.Guarantee, guarantee)
	topology.Spout("in", core.FromSlice(items))
	topology.Bolt("gate", core.Func(func(item T, out *core.Out[T]) error {
		<-gate
		out.Emit(item)
		return nil
	})).From("in", core.Global())
	topology.Bolt("out", Bolt(mustParse(t, address))).From("gate", core.Global())
	r := &run{t: t}
	check(t, r.start(topology, ""))
	return r
}

func TestBoltWritesInOrder(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		tp, values := newTopic(t, 1), numbered("v", 3*maxInFlight)
		check(t, write(t, tp.address("compression=zstd"), s.guarantee, values).Wait())
		for i, m := range tp.consume(0, len(values)) {
			if string(m.Value) != values[i] || m.Key != nil {
				t.Fatalf("record %d is %q with the key %q, want %q with none", i, m.Value, m.Key, values[i])
			}
		}
	})
}

func TestBoltEncodesValues(t *testing.T) {
	t.Parallel()
	type row struct {
		Key, Value any
		Tombstone  bool
	}
	tp := newTopic(t, 1)
	rows := []row{{7, map[string]any{"n": 1.5}, false}, {"k", []byte{0xff}, false}, {"", "", false}, {"k", nil, false}, {"k", "", true}}
	check(t, write(t, tp.address(""), core.AtLeastOnce, rows).Wait())
	show := func(b []byte) string {
		if b == nil {
			return "absent"
		}
		return string(b)
	}
	var got []string
	for _, m := range tp.consume(0, len(rows)) {
		got = append(got, show(m.Key)+"="+show(m.Value))
	}
	if want := []string{`7={"n":1.5}`, "k=\xff", "absent=", "k=absent", "k=absent"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBoltRejectsOnlyWhatTheTopicRefuses(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		type row struct{ Key, Value string }
		tp := newTopic(t, 1, "max.message.bytes=2000", "cleanup.policy=compact")
		good := numbered(strings.Repeat("v", 100), 100)
		var rows []row
		for _, value := range good {
			rows = append(rows, row{value, value})
		}
		rows = slices.Insert(rows, 50, row{"large", strings.Repeat("x", 3000)}, row{"huge", strings.Repeat("x", 2<<20)}, row{"", "no key"})
		w := write(t, tp.address(""), s.guarantee, rows)
		check(t, w.Wait())
		if status := w.Status(); status.Components["out"].Rejected != 3 || status.Rollbacks != 0 {
			t.Errorf("status %+v, want 3 dead letters and no rollback", status)
		}
		s.readAll(t, tp.address("")).want(good)
	})
}

func TestBoltNamesAMissingTopic(t *testing.T) {
	t.Parallel()
	for topics, want := range map[string]string{"nowhere": "topic nowhere does not exist", "a,b": "writes to one topic"} {
		topology := core.NewTopology("write")
		topology.Spout("in", core.FromSlice([]string{"v"}))
		topology.Bolt("out", Bolt(mustParse(t, "kafka://"+broker.Addr+"/"+topics))).From("in", core.Global())
		wantError(t, (&run{t: t}).start(topology, ""), want)
	}
}
