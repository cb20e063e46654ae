//go:build integration

package kafka

import (
	"fmt"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
)

// lag returns the sum of the spout's gauges, their number, and how much it has emitted.
func (r *run) lag() (lag float64, gauges int, emitted float64) {
	for _, task := range r.Figures().Tasks {
		for _, m := range task.Metrics {
			if m.Name == figures.KafkaLag {
				lag, gauges = lag+m.Value, gauges+1
			}
		}
		if task.Spout {
			emitted += float64(task.Total.Emitted)
		}
	}
	return lag, gauges, emitted
}

func TestTheLagIsWhatIsYetToBeEmitted(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		const partitions = 12 // With this many, some get no turn before backpressure stops the spout.
		tp, release := newTopic(t, partitions), make(chan struct{})
		s.execute = func(task *core.Task, _ Record) error {
			select {
			case <-release:
			case <-task.Context().Done():
			}
			return nil
		}
		first := tp.produce("a", 20_000)
		r := s.start(t, tp.address("start=earliest"))
		await := func(produced float64, heldBack bool) {
			eventually(t, func() error {
				if lag, gauges, emitted := r.lag(); gauges != partitions || lag != produced-emitted || (lag > 0) != heldBack {
					return fmt.Errorf("the lag is %v in %d partitions, with %v of %v emitted", lag, gauges, emitted, produced)
				}
				return nil
			})
		}
		await(20_000, true)
		second := tp.produce("b", 500)
		await(20_500, true)
		close(release)
		r.want(first, second)
		await(20_500, false)
	})
}
