package figures

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// JoinKeyType names the gauge that is 1 for each type of key that a join has
// seen in a sample of an input. Its labels are input and type.
const JoinKeyType = "join_key_type"

const (
	// quietLag is the shortest lag that is a fault if both inputs are quiet. A small gap is usual then.
	quietLag = time.Minute
	// longestStart is longer than the minute for which a source waits for its partitions to appear.
	longestStart = 90 * time.Second
)

// A wait is a bolt, and the input that holds it back.
type wait struct{ bolt, input, cause string }

type waits []wait

// waitsOf returns the bolts that wait for an input. It leaves out a bolt that waits only because a bolt
// upstream waits.
func waitsOf(all []component) waits {
	var found waits
	readers := map[string][]string{}
	for _, c := range all {
		if w := c.waiting(); w.bolt != "" {
			found = append(found, w)
		}
		for _, in := range c[0].Inputs {
			readers[in.Source] = append(readers[in.Source], c.name())
		}
	}
	delayed := map[string]bool{}
	var delay func(name string)
	delay = func(name string) {
		if delayed[name] {
			return
		}
		delayed[name] = true
		for _, reader := range readers[name] {
			delay(reader)
		}
	}
	for _, w := range found {
		delay(w.bolt)
	}
	return slices.DeleteFunc(found, func(w wait) bool { return delayed[w.input] })
}

// finding makes one finding for each stalled input, and gives it to the first bolt that waits for the input.
func (all waits) finding(c component) Finding {
	at := slices.IndexFunc(all, func(w wait) bool { return w.bolt == c.name() })
	if at < 0 || slices.ContainsFunc(all[:at], func(w wait) bool { return w.input == all[at].input }) {
		return Finding{}
	}
	first, others := all[at], ""
	for _, w := range all[at+1:] {
		if w.input == first.input {
			others += fmt.Sprintf(" So does %s.", w.bolt)
		}
	}
	return Finding{Kind: Waiting, Text: fmt.Sprintf("%s waits for its input %q, and keeps its tuples in state meanwhile.%s %s. Check that input's source. To go on without it, set SkipIdle (skip_idle in YAML).",
		first.bolt, first.input, others, first.cause)}
}

// waiting finds the input that holds back a bolt which awaits its inputs. All of
// the bolt's tasks get the same watermarks, so it is enough to check the first task.
func (c component) waiting() wait {
	t := c[0]
	byWatermark := func(a, b Input) int { return a.Watermark.Compare(b.Watermark) }
	awaited := slices.DeleteFunc(slices.Clone(t.Inputs), func(in Input) bool { return !in.Awaited })
	if len(awaited) == 0 || t.Recent.Over < leastEvidence {
		return wait{}
	}
	slowest, front := slices.MinFunc(awaited, byWatermark), slices.MaxFunc(t.Inputs, byWatermark)
	lag := front.Watermark.Sub(slowest.Watermark)
	hasInput := slices.ContainsFunc(c, func(t Task) bool { return t.Total.Executed > 0 })
	var cause string
	switch {
	case slowest.Watermark.IsZero() && (lag > 0 || hasInput && t.Total.Over > longestStart):
		cause = "The input has no watermark yet: it or one of its partitions has sent nothing, its source still waits for partitions to appear, or nothing assigns its event time"
	case lag == 0 || slowest.Moved > front.Moved/10 || lag < front.Moved || front.Moved == 0 && lag < quietLag:
		return wait{}
	default:
		cause = fmt.Sprintf("The input's watermark is at %s, %v behind that of %q", slowest.Watermark.UTC().Format(time.RFC3339), brief(lag), front.Source)
	}
	return wait{c.name(), slowest.Source, cause}
}

// mismatchedKeys finds a join whose inputs have shown no type of key in common.
func (c component) mismatchedKeys() Finding {
	var inputs []string
	types := map[string][]string{}
	for _, t := range c {
		for _, m := range t.Metrics {
			input, keyType := m.Labels["input"], m.Labels["type"]
			if m.Name == JoinKeyType && !slices.Contains(types[input], keyType) {
				inputs = append(inputs, input)
				types[input] = append(types[input], keyType)
			}
		}
	}
	slices.Sort(inputs)
	inputs = slices.Compact(inputs)
	if len(inputs) != 2 {
		return Finding{}
	}
	first, second := types[inputs[0]], types[inputs[1]]
	if slices.ContainsFunc(first, func(keyType string) bool { return slices.Contains(second, keyType) }) {
		return Finding{}
	}
	return Finding{Kind: KeyTypes, Text: fmt.Sprintf("No tuples match in %s: the keys from %q have the type %s, and those from %q have %s. Convert one of them before the join.",
		c.name(), inputs[0], strings.Join(first, " or "), inputs[1], strings.Join(second, " or "))}
}
