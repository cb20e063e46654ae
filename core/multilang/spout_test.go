package multilang_test

import (
	"errors"
	"regexp"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
)

const end = `{"command":"end"}`

func spouting(t *testing.T, out core.BoltSpec, script ...string) *core.Topology {
	topology := core.NewTopology("test")
	topology.Spout("shell", multilang.Spout(scripted(t, append([]string{"spout"}, script...)...), words, multilang.Stream("unheard", "word")))
	topology.Bolt("out", out).From("shell", core.Shuffle())
	return topology
}

var heardPattern = regexp.MustCompile(`"heard (.*?) ?\."`)

// heard returns the commands that the spout has logged, other than next.
func (r *run) heard() (commands []string) {
	for _, line := range r.log.all(`"heard `) {
		if command := heardPattern.FindStringSubmatch(line)[1]; command != "next" {
			commands = append(commands, command)
		}
	}
	return commands
}

func TestASpoutHearsVerdictsAndReplaysByItself(t *testing.T) {
	t.Parallel()
	var out record
	r := finish(t, spouting(t, out.sink(failOnce("a")), "a",
		`{"command":"emit","tuple":["untracked"],"need_task_ids":false}`,
		`{"command":"emit","tuple":["x"],"need_task_ids":false,"stream":"unheard","id":"nobody"}`, end))
	same(t, sorted(out.all()), "[a]", "[a]", "[untracked]")
	same(t, sorted(r.heard()), "ack 1", "ack nobody", "activate", "fail 1")
}

func TestASpoutsTuplesAreTimed(t *testing.T) {
	t.Parallel()
	for _, task := range finish(t, spouting(t, new(record).sink(nil), "a", end)).Figures().Tasks {
		if timed := task.Total.Latency.Count(); timed != 1 {
			t.Errorf("%s has timed %d tuples, want 1", task.Component, timed)
		}
	}
}

func TestWithoutAckersASpoutIsAckedAtOnce(t *testing.T) {
	t.Parallel()
	fails := new(record).sink(func(string) error { return errors.New("lost") })
	same(t, finish(t, spouting(t, fails, "a", "b", end).Set(core.Ackers, 0)).heard(), "activate", "ack 1", "ack 2")
}

func TestASpoutAtItsLimitIsNotPolled(t *testing.T) {
	t.Parallel()
	r := finish(t, spouting(t, new(record).sink(nil), "a", "b", end).Set(core.MaxSpoutPending, 1))
	var commands []string
	for _, line := range r.log.all(`"heard `) {
		commands = append(commands, heardPattern.FindStringSubmatch(line)[1])
	}
	same(t, commands, "activate", "next", "ack 1", "next", "ack 2", "next")
}

// holding is a bolt that hands each tuple to the test, without slowing its sender.
func holding(held chan<- *core.Held) core.BoltSpec {
	return core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(*core.Tuple) error { held <- t.Hold(); return nil }}, nil
	}}
}

func TestActivateDeactivateAndDrain(t *testing.T) {
	t.Parallel()
	held := make(chan *core.Held, 1)
	r := start(t, spouting(t, holding(held), "a"))
	a := <-held
	r.SetActive(false)
	r.log.await(t, 1, "heard deactivate")
	r.SetActive(true)
	r.log.await(t, 2, "heard activate")
	r.Drain()
	r.log.await(t, 2, "heard deactivate")
	a.Ack()
	must(t, r.Wait())
	same(t, r.heard(), "activate", "deactivate", "activate", "deactivate", "ack 1")
}

func TestALostSpoutIsRestartedAndItsTuplesReplay(t *testing.T) {
	for word, logged := range map[string]string{"die": "exit status 4", "hang": `no sync for \"next\"`, `{"command":"unheard-of"}`: "not a command of a spout"} {
		t.Run(word, func(t *testing.T) {
			t.Parallel()
			held := make(chan *core.Held, 2)
			r := start(t, spouting(t, holding(held), "orphan", word, "b", end).Set(multilang.Timeout, shortTimeout))
			orphan, b := <-held, <-held
			orphan.Fail(errors.New("too late to tell its child"))
			again := <-held
			same(t, []string{orphan.Get("word").String(), b.Get("word").String(), again.Get("word").String()}, "orphan", "b", "orphan")
			again.Ack()
			b.Ack()
			must(t, r.Wait())
			// Both children used the id 1, and the second heard only of its own.
			same(t, r.heard(), "activate", "activate", "ack 1")
			r.log.await(t, 1, "lost a child", logged)
		})
	}
}
