package kafka

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
)

const lagInterval = 2 * time.Second

// A lagMeter measures consumer lag. It asks the brokers on its own connection, because under backpressure the
// reader does not fetch, and so would not see the lag grow.
type lagMeter struct {
	emitted sync.Map // emitted maps a partitionID to an *atomic.Int64 with the next offset.
}

func (m *lagMeter) track(id partitionID) *atomic.Int64 {
	next := new(atomic.Int64)
	next.Store(unknown)
	m.emitted.Store(id, next)
	return next
}

// run updates the lag gauges until ctx ends. It also tells the diagnosis of an outage, which only the reader logs.
func (m *lagMeter) run(ctx context.Context, t *core.Task, cl *cluster, topics []string) {
	defer cl.close()
	for ticks := time.Tick(lagInterval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		layout, outage := cl.layout(topics)
		for topic, partitions := range layout {
			outage = cmp.Or(outage, partitions.err)
			for i, leader := range partitions.leaders {
				id := partitionID{topic, int32(i)}
				next, tracked := m.emitted.Load(id)
				if tracked && leader == "" {
					outage = errNoLeader(id)
				}
				if !tracked || leader == "" || next.(*atomic.Int64).Load() == unknown {
					continue
				}
				end, err := cl.offset(leader, id, sarama.OffsetNewest, sarama.ReadCommitted)
				if err != nil {
					outage = err
					continue
				}
				t.Gauge(figures.KafkaLag, "topic", topic, "partition", fmt.Sprint(i)).Set(float64(max(0, end-next.(*atomic.Int64).Load())))
			}
		}
		t.SetOutage("Kafka", outage)
	}
}
