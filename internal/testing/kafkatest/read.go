package kafkatest

import (
	"strconv"
	"strings"
)

// ReadCommitted returns a topic's committed records as Kafka's own console consumer
// prints them, one to a line. It waits until it has the given number, and reads no more.
func (b *Broker) ReadCommitted(topic string, count int) ([]string, error) {
	args := []string{
		"--bootstrap-server", b.Addr, "--topic", topic, "--from-beginning", "--isolation-level", "read_committed",
		"--max-messages", strconv.Itoa(count), "--timeout-ms", strconv.FormatInt(patience.Milliseconds(), 10),
	}
	out, err := java("org.apache.kafka.tools.consumer.ConsoleConsumer", args...).Output()
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"), err
}
