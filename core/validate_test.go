package core_test

import (
	"testing"

	"github.com/gust-stream/gust/core"
)

func TestValidateNamesTheFault(t *testing.T) {
	type Count struct{ Word int }
	type hidden struct{ secret int } //nolint:unused // being unexported is its job
	relay := core.Func(func(Word, *core.Out[Word]) error { return nil })
	direct := core.SpoutSpec{Streams: []core.Stream{{Name: "default", Fields: core.FieldsOf[Word](), Direct: true}}, Open: source[Word]().Open}
	transient := source[Word]()
	transient.Transient = true
	b := func(t *core.Topology) *core.Component { return t.Bolt("b", relay) }

	for want, build := range map[string]func(*core.Topology){
		`bolt "b": it has no input`:                               func(t *core.Topology) { b(t) },
		`bolt "b": its source "wrods" does not exist`:             func(t *core.Topology) { b(t).From("wrods", core.Shuffle()) },
		`bolt "b": "words" has no stream "x"; it has ["default"]`: func(t *core.Topology) { b(t).FromStream("words", "x", core.All()) },
		`bolt "b": it groups by the field "Word", but stream "default" of "words" has ["word"]`: func(t *core.Topology) {
			b(t).From("words", core.Fields("Word"))
		},
		`names no field`: func(t *core.Topology) { b(t).From("words", core.Fields()) },
		`bolt "b": it reads the field "value"`: func(t *core.Topology) {
			t.Bolt("b", core.Sink(func(int) error { return nil })).From("words", core.Shuffle())
		},
		`it reads the field "word" as int, but stream "default" of "words" carries it as string`: func(t *core.Topology) {
			t.Bolt("b", core.Sink(func(Count) error { return nil })).From("words", core.Shuffle())
		},
		`cycle: b → c → d → b`: func(t *core.Topology) {
			b(t).From("words", core.Shuffle()).From("d", core.Shuffle())
			t.Bolt("c", relay).From("b", core.Shuffle())
			t.Bolt("d", relay).From("c", core.Shuffle())
		},
		`cycle: b → b`:                                    func(t *core.Topology) { b(t).From("b", core.None()) },
		`bolt "words": two components have`:               func(t *core.Topology) { t.Bolt("words", relay) },
		`bolt "__acker": an id must`:                      func(t *core.Topology) { t.Bolt("__acker", relay) },
		`spout "s": a spout takes no input`:               func(t *core.Topology) { t.Spout("s", source[int]()).From("words", core.All()) },
		`spout "s": it has no Open`:                       func(t *core.Topology) { t.Spout("s", core.SpoutSpec{}) },
		`field secret of core_test.hidden`:                func(t *core.Topology) { t.Spout("s", source[hidden]()) },
		`bolt "b": parallelism is 0`:                      func(t *core.Topology) { b(t).From("words", core.All()).Parallelism(0) },
		`bolt "b": parallelism is 4097`:                   func(t *core.Topology) { b(t).From("words", core.All()).Parallelism(4097) },
		`subscribes to stream "default" of "words" twice`: func(t *core.Topology) { b(t).From("words", core.All()).From("words", core.Global()) },
		`the direct grouping needs a direct stream`:       func(t *core.Topology) { b(t).From("words", core.Direct()) },
		`takes only the direct grouping`: func(t *core.Topology) {
			t.Spout("s", direct)
			b(t).From("s", core.Shuffle())
		},
		`bolt "n": it has keyed state, so its input from "words" needs a fields`: func(t *core.Topology) {
			t.Bolt("n", core.Keyed("n", count)).From("words", core.Shuffle())
		},
		`only one is transient`: func(t *core.Topology) {
			t.Spout("s", transient)
			b(t).From("s", core.Shuffle()).From("words", core.Shuffle())
		},
		`topology.guarantee: want at-least-once or exactly-once, not "twice"`:         func(t *core.Topology) { t.Set(core.Guarantee, "twice") },
		`topology.message.timeout.secs: want a number`:                                func(t *core.Topology) { t.Set(core.MessageTimeout, "soon") },
		`bolt "b": setting topology.max.spout.pending: want a whole number from 1 to`: func(t *core.Topology) { b(t).From("words", core.All()).Set(core.MaxSpoutPending, 0) },
		`only for the whole topology`:                                                 func(t *core.Topology) { b(t).From("words", core.All()).Set(core.Guarantee, core.ExactlyOnce) },
	} {
		topology := core.NewTopology("t")
		topology.Spout("words", source[Word]())
		must(t, topology.Validate())
		build(topology)
		says(t, topology.Validate(), want)
	}
	says(t, core.NewTopology("a/b").Validate(), "its name", "no spout")
}
