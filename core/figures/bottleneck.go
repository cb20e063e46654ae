package figures

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// A task is saturated from this load up.
	saturated = 0.8
	// These are the most tasks that a component and a topology can have.
	maxComponentTasks, maxTopologyTasks = 4096, 65535
)

// An adviser finds the bolts that slow a topology, and says what would help.
type adviser struct {
	topology        string
	all             []component
	maxTasks        map[string]int
	cannotRebalance bool
}

// slow finds a bolt that is stuck or is a bottleneck. It counts only the time in the bolt's own code, so
// it never blames a bolt that waits for another.
func (a adviser) slow(c component) Finding {
	at := most(c, func(t Task) float64 { return t.Recent.Load() })
	t := c[at]
	if t.Spout || t.Recent.Over < leastEvidence || t.Recent.Load() < saturated {
		return Finding{}
	}
	if t.Recent.Executed == 0 {
		return Finding{Kind: Stuck, Text: fmt.Sprintf("Task %d of %s has been busy for at least %v, and has finished no batch of tuples. A goroutine profile of its worker shows where it is, unless it waits for a child process.",
			t.ID, c.name(), t.Recent.Over.Round(time.Second))}
	}
	head := a.all[max(0, slices.IndexFunc(a.all, func(other component) bool { return other.name() == t.Head }))]
	chained := t.Head != t.Component
	if !chained && t.Fill < 0.5 && !blocksUpstream(t, a.all) {
		return Finding{} // The bolt is busy, but it is as fast as its input.
	}
	busy := fmt.Sprintf("%s is the bottleneck: task %d is busy %.0f%% of the time, at %v a tuple.", c.name(), t.ID, 100*t.Recent.Load(), brief(t.Recent.Latency.Mean()))
	// Never advise more tasks for a spout, because each of them could emit the whole source.
	switch fed := head[min(at, len(head)-1)].mainInput(); {
	case chained && (head[0].Spout || fed.Global || fed.All):
		return Finding{Kind: Bottleneck, Text: fmt.Sprintf("%s Its none grouping runs it within the tasks of %s: give it a shuffle grouping and more tasks, and submit it again.", busy, head.name())}
	case fed.Global:
		return Finding{Kind: Bottleneck, Text: busy + " Its global grouping sends everything to one task, so more would not help: aggregate before it."}
	case fed.All:
		return Finding{Kind: Bottleneck, Text: busy + " Its all grouping sends everything to each task, so more would not help: filter or aggregate before it."}
	case chained:
		busy += fmt.Sprintf(" Its none grouping runs it within the tasks of %s.", head.name())
	default:
		if advice := c.hotKeyAdvice(t, fed); advice != "" {
			return Finding{Kind: Hot, Text: fmt.Sprintf("%s The key %q is about %.0f%% of the bolt's input. %s", busy, t.HotKey.Key, 100*c.shareOf(t.HotKey.Key), advice)}
		}
	}
	advice, tasks := a.moreTasks(head)
	return Finding{Kind: Bottleneck, Tasks: tasks, Text: busy + " " + advice}
}

// shareOf returns a key's share of the component's input. A partial key grouping gives the key to two tasks.
func (c component) shareOf(key string) float64 {
	var tuples float64
	for _, t := range c {
		if t.HotKey.Key == key {
			tuples += t.HotKey.Share * float64(t.Recent.Executed)
		}
	}
	return tuples / float64(c.recent().Executed)
}

// hotKeyAdvice returns "" unless one key is so much of the busiest task's work that more tasks would not help.
func (c component) hotKeyAdvice(busiest Task, in Input) string {
	switch {
	case in.Partial && (len(c) == 1 || busiest.HotKey.Share < 0.75):
		return ""
	case in.Partial:
		return "Its partial key grouping already splits a key between two tasks, so more would not help: aggregate before it, or group by more fields."
	case c.shareOf(busiest.HotKey.Key) < min(0.5, 1.5/float64(len(c))):
		return ""
	case busiest.Stateless:
		return "One task has all of a key, so more would not help. Aggregate before it, or use a partial key grouping if two tasks may share a key."
	}
	return "One task has all of a key and of its state, so more would not help: filter or aggregate before it, or group by more fields."
}

// moreTasks advises twice the tasks, or as many as the limits allow. The number is 0 unless a rebalance would accept it.
func (a adviser) moreTasks(head component) (advice string, tasks int) {
	spare, chained := maxTopologyTasks, 0
	for _, c := range a.all {
		spare -= len(c)
		if c[0].Head == head.name() {
			chained++
		}
	}
	tasks = min(2*len(head), cmp.Or(a.maxTasks[head.name()], maxComponentTasks), len(head)+spare/max(chained, 1))
	switch {
	case tasks <= len(head):
		return fmt.Sprintf("A rebalance cannot give %s more than its %d tasks: make it faster, or filter or aggregate before it.", head.name(), len(head)), 0
	case a.cannotRebalance:
		return fmt.Sprintf("If cores are free or it waits for I/O, a parallelism of %d for %s would help.", tasks, head.name()), 0
	}
	return fmt.Sprintf("If cores are free or it waits for I/O, more tasks would help: gust rebalance %s -e %s",
		shellWord(a.topology), shellWord(fmt.Sprint(head.name(), "=", tasks))), tasks
}

// mainInput returns the input that has recently brought the most tuples.
func (t Task) mainInput() Input {
	if len(t.Inputs) == 0 {
		return Input{}
	}
	if counts := t.Recent.Received; len(counts) == len(t.Inputs) {
		return t.Inputs[slices.Index(counts, slices.Max(counts))]
	}
	return t.Inputs[0]
}

// blocksUpstream reports whether a sender to t is often blocked. That shows a queue which is usually full,
// even if it is short at this moment.
func blocksUpstream(t Task, all []component) bool {
	return slices.ContainsFunc(all, func(c component) bool {
		feeds := slices.ContainsFunc(t.Inputs, func(in Input) bool { return in.Source == c.name() })
		return feeds && slices.ContainsFunc(c, func(u Task) bool { return u.Recent.Blocked > u.Recent.Over/4 })
	})
}

// shellWord quotes text if needed, so that a shell reads it as one word.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.=") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
