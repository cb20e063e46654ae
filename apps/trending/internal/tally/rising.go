package tally

import (
	"math"
	"slices"
)

const (
	// smoothing is how many voices every topic is credited with, both in its
	// baseline and in its expectation. So a topic that was never seen before gets a finite score, and a lower
	// score if the whole baseline is small.
	smoothing = 0.5
	// steadiness is the shape parameter of the negative binomial distribution: a topic's level varies at
	// random by 1/√steadiness of itself. With a Poisson distribution, the ordinary variation of a huge topic
	// would outrank any new topic.
	steadiness = 10
)

// MinScore is the least score of a rising topic. Half of all steady topics are a
// little above their level at any time.
const MinScore = 1

// Score says how surprising it is to observe so many voices, in standard
// deviations: the root of the negative binomial deviance. It grows with
// observed, falls with expected, and is zero where there is no excess. scale is
// from [Growth.Scale].
func Score(observed int64, expected, scale float64) float64 {
	o, e := float64(observed), expected+smoothing*(1+scale)
	if o <= e {
		return 0
	}
	deviance := 2 * (o*math.Log(o/e) - (o+steadiness)*math.Log((o+steadiness)/(e+steadiness)))
	return math.Sqrt(max(0, deviance))
}

// A baseline is, for each topic, the sum of its voices over the pieces of a
// span cut at the multiples of step. Cutting by the clock, not backwards from
// the window, means that only the pieces at the ends change as time passes.
type baseline struct {
	step   int64
	span   Span
	voices counter
}

func (s *Shard) usual(span Span, step int64) (*counter, error) {
	b := &baseline{step: step}
	if i := slices.IndexFunc(s.baselines, func(b *baseline) bool { return b.step == step }); i >= 0 {
		b = s.baselines[i]
		s.baselines = slices.Delete(s.baselines, i, i+1)
	}
	if err := b.move(s.Log, span); err != nil {
		return nil, err
	}
	s.baselines = slices.Insert(s.baselines[:min(len(s.baselines), keptBaselines-1)], 0, b)
	return &b.voices, nil
}

// move changes the span, and keeps the whole pieces that both spans have.
func (b *baseline) move(log Log, to Span) error {
	from := b.span
	if from == to {
		return nil
	}
	both := Span{Ceil(max(from.From, to.From), b.step), Floor(min(from.To, to.To), b.step)}
	b.span = to
	if from.Len() >= 2*both.Len() {
		b.voices.reset()
		return b.add(log, to, +1)
	}
	if err := b.replace(log, Span{from.From, both.From}, Span{to.From, both.From}); err != nil {
		return err
	}
	return b.replace(log, Span{both.To, from.To}, Span{both.To, to.To})
}

func (b *baseline) replace(log Log, old, with Span) error {
	if old == with {
		return nil
	}
	if err := b.add(log, old, -1); err != nil {
		return err
	}
	defer b.voices.prune()
	return b.add(log, with, +1)
}

func (b *baseline) add(log Log, span Span, sign int64) error {
	return b.addTopics(log, span, nil, sign)
}

// addTopics adds the voices of the topics in only, or of all if it is nil.
func (b *baseline) addTopics(log Log, span Span, only *counter, sign int64) error {
	return log.pieces(span, b.step, only, func(_ int64, topic []byte, c Counts) {
		if c.Voices > 0 {
			b.voices.add(topic, sign*c.Voices)
		}
	})
}
