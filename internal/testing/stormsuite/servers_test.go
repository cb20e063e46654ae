//go:build heavy

package stormsuite

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/pgtest"
	"github.com/gust-stream/gust/internal/testing/redistest"
)

// servers belong to one run, so no system sees what the other wrote.
type servers struct {
	redis    *redistest.Server
	postgres *pgtest.Server
	kafka    *kafkatest.Broker
	out      sarama.PartitionConsumer
	consumed []string
}

func startPlain(r *run) error { return r.submit(false, nil, "suite.Main") }

func startOld(r *run) error { return r.submit(false, nil, "old.Main") }

func startCalls(r *run) error {
	r.startRedis()
	return r.submit(true, nil, "suite.Main")
}

func startFlux(r *run) error {
	properties := filepath.Join(r.dir, "flux.properties")
	write(r.t, properties, "folder="+r.dir)
	return r.submitStock(driver(r), "org.apache.storm.flux.Flux", "--no-splash", "--filter", properties, "topologies/flux.yaml")
}

func startConnectors(r *run) error {
	r.startRedis()
	for n := range lastGate {
		r.redis.Do("hset", "names", strconv.Itoa(n), fmt.Sprint("name", n))
	}

	r.postgres = pgtest.Start(r.t)
	r.postgres.Query(fmt.Sprintf(`create table squares as select n, n * n as square from generate_series(0, %d) n;
		create table copies (n int, square int)`, lastGate))
	r.settings["suite.jdbc"] = strings.Replace(r.postgres.URL, "postgres://gust@", "jdbc:postgresql://", 1) + "&user=gust"

	var err error
	r.kafka, err = kafkatest.Start()
	must(r.t, err)
	r.t.Cleanup(r.kafka.Close)
	must(r.t, r.kafka.CreateTopic("in", 2))
	must(r.t, r.kafka.CreateTopic("out", 1))
	consumer, err := sarama.NewConsumer([]string{r.kafka.Addr}, kafkatest.Config())
	must(r.t, err)
	r.out, err = consumer.ConsumePartition("out", 0, sarama.OffsetOldest)
	must(r.t, err)
	r.t.Cleanup(func() { _, _ = r.out.Close(), consumer.Close() })
	r.settings["suite.kafka"] = r.kafka.Addr

	return r.submit(false, driver(r), "suite.Main")
}

// driver returns PostgreSQL's driver, which the suite's jar leaves out so that --jars must bring it.
func driver(r *run) []string { return files(r.t, tools("stormsuite/driver/*.jar")) }

func (r *run) startRedis() {
	r.redis = redistest.Start(r.t)
	r.settings["suite.redis"] = r.redis.Port
}

// hash fetches each key of a Redis hash with its value. Of Trident's records, which begin with a
// transaction's id, it takes the current value.
func hash(name string) func(*run) []string {
	return func(r *run) (lines []string) {
		answer, err := r.redis.Try("hgetall", name)
		if err != nil {
			return []string{err.Error()}
		}
		for ; len(answer) >= 2; answer = answer[2:] {
			value := answer[1]
			var record []json.RawMessage
			if json.Unmarshal([]byte(value), &record) == nil && len(record) > 1 {
				value = string(record[1])
			}
			lines = append(lines, answer[0]+" "+value)
		}
		return lines
	}
}

func topicOut(r *run) []string {
	for len(r.out.Messages()) > 0 {
		message := <-r.out.Messages()
		r.consumed = append(r.consumed, fmt.Sprintf("%s: %s", message.Key, message.Value))
	}
	return r.consumed
}

// committed fetches how many messages the spout's group has committed.
func committed(r *run) []string {
	var sum int64
	err := r.kafka.Admin(func(admin sarama.ClusterAdmin) error {
		offsets, err := admin.ListConsumerGroupOffsets("suite", map[string][]int32{"in": {0, 1}})
		if err != nil {
			return err
		}
		for _, block := range offsets.Blocks["in"] {
			sum += max(block.Offset, 0)
		}
		return nil
	})
	if err != nil {
		return []string{err.Error()}
	}
	return []string{fmt.Sprint(sum)}
}
