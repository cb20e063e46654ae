package join

import (
	"math/big"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
)

// A keyCheck reports the type of each input's keys. The text "3" does not equal the number 3, so with such keys
// an outer join would find no match and give no warning.
//
// Untyped inputs show their types only in their tuples, and one odd tuple must not stop a topology. So the
// check only warns, and sets a gauge that the diagnosis compares across all tasks.
type keyCheck struct {
	task   *core.Task
	inputs [2]keySample
	warned bool
}

type keySample struct {
	source string
	tuples int64
	types  string // types names the types of the last key that was sampled.
}

func newKeyCheck(t *core.Task, left, right string) *keyCheck {
	return &keyCheck{task: t, inputs: [2]keySample{{source: left}, {source: right}}}
}

// observe samples an input's key each time that its count of tuples reaches a power of two.
func (c *keyCheck) observe(input int, in *core.Tuple) {
	s := &c.inputs[input]
	s.tuples++
	if !isPowerOfTwo(s.tuples) {
		return
	}
	var names []string
	for value := range in.Key() {
		if value.IsNull() {
			s.tuples-- // The next tuple is sampled instead.
			return
		}
		names = append(names, typeName(value))
	}
	s.types = strings.Join(names, ", ")
	c.task.Gauge(figures.JoinKeyType, "input", s.source, "type", s.types).Set(1)
	left, right := c.inputs[0], c.inputs[1]
	if !c.warned && left.types != "" && right.types != "" && left.types != right.types {
		c.warned = true
		c.task.Logger().Warn("the join's inputs have keys of different types, which never match: convert one of them",
			"left", left.source, "left_type", left.types, "right", right.source, "right_type", right.types)
	}
}

func typeName(v core.Value) string {
	switch v.Any().(type) {
	case int64, float64, *big.Int:
		return "number"
	case string:
		return "text"
	case []byte:
		return "bytes"
	case bool:
		return "bool"
	case time.Time:
		return "time"
	case []any:
		return "list"
	}
	return "map"
}
