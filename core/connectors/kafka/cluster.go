package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/IBM/sarama"
)

const (
	dialTimeout    = 3 * time.Second
	requestTimeout = 5 * time.Second  // requestTimeout is for small requests.
	dataTimeout    = 30 * time.Second // dataTimeout is for requests that carry records.
)

// clientConfig returns sarama's settings for an address, with its secrets loaded.
func (a Address) clientConfig() (*sarama.Config, error) {
	if len(a.topics) == 0 {
		return nil, errors.New("the address is empty; get one from kafka.Parse")
	}
	c := sarama.NewConfig()
	c.ClientID = "gust"
	c.Metadata.AllowAutoTopicCreation = false
	c.Metadata.Full = false
	c.Net.ReadTimeout = requestTimeout
	return c, a.security.apply(c)
}

// boundTo returns a copy of config whose connections end with ctx. It is the
// only way to interrupt a request in sarama.
func boundTo(ctx context.Context, config *sarama.Config) *sarama.Config {
	c := *config
	c.Net.Proxy.Enable, c.Net.Proxy.Dialer = true, dialer{ctx}
	return &c
}

type dialer struct{ ctx context.Context }

func (d dialer) Dial(network, addr string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(d.ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &boundConn{Conn: conn, unbind: context.AfterFunc(d.ctx, func() { _ = conn.Close() })}, nil
}

type boundConn struct {
	net.Conn
	unbind  func() bool
	readErr error
}

// Read keeps returning its first error. Otherwise sarama's handshake would wait three times for a silent peer.
func (c *boundConn) Read(p []byte) (n int, err error) {
	if c.readErr == nil {
		n, c.readErr = c.Conn.Read(p)
	}
	return n, c.readErr
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// A cluster is one goroutine's connections to the brokers. Each is opened on demand and dropped at its first error.
type cluster struct {
	config *sarama.Config
	known  []string // known lists the brokers to try. The one that answered last is first.
	open   map[string]*sarama.Broker
}

func newCluster(ctx context.Context, config *sarama.Config, brokers []string) *cluster {
	return &cluster{config: boundTo(ctx, config), known: slices.Clone(brokers), open: map[string]*sarama.Broker{}}
}

func (c *cluster) close() {
	for _, broker := range c.open {
		_ = broker.Close()
	}
}

// A brokerError means that a broker did not answer. An error code from a broker is not a brokerError.
type brokerError struct {
	addr  string
	cause error
}

func (e *brokerError) Unwrap() error { return e.cause }

func (e *brokerError) Error() string {
	switch {
	case errors.Is(e.cause, sarama.ErrSASLAuthenticationFailed):
		return fmt.Sprintf("broker %s refused the user or password", e.addr)
	case closedByPeer(e.cause):
		return fmt.Sprintf("broker %s closed the connection: it is stopping, or the tls and sasl options do not match this port", e.addr)
	}
	return fmt.Sprintf("cannot reach broker %s: %v", e.addr, e.cause)
}

func closedByPeer(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// call sends one request, such as (*sarama.Broker).Fetch, to the broker at addr.
func call[Q, A any](c *cluster, addr string, send func(*sarama.Broker, Q) (A, error), request Q) (answer A, err error) {
	broker, reused := c.open[addr]
	if !reused {
		broker = sarama.NewBroker(addr)
		c.open[addr] = broker
		if err = broker.Open(c.config); err == nil {
			_, err = broker.Connected()
		}
	}
	if err == nil {
		answer, err = send(broker, request)
	}
	if err != nil {
		_ = broker.Close()
		delete(c.open, addr)
		if reused && closedByPeer(err) {
			return call(c, addr, send, request) // Brokers close idle connections, and all our requests are safe to repeat.
		}
		return answer, &brokerError{addr, err}
	}
	return answer, nil
}

// callAny tries the known brokers until one answers.
func callAny[Q, A any](c *cluster, send func(*sarama.Broker, Q) (A, error), request Q) (answer A, err error) {
	var failures []error
	for i, addr := range c.known {
		if answer, err = call(c, addr, send, request); err == nil {
			c.known[0], c.known[i] = addr, c.known[0]
			return answer, nil
		}
		failures = append(failures, err)
	}
	return answer, errors.Join(failures...)
}

// A topicLayout is a topic's metadata at one moment.
type topicLayout struct {
	id      string   // id changes when the topic is recreated. It is empty before Kafka 2.8.
	leaders []string // leaders has each partition's leader, or "" while it has none.
	err     error
}

func (t topicLayout) equal(u topicLayout) bool {
	return t.id == u.id && slices.Equal(t.leaders, u.leaders)
}

var errNoTopic = errors.New("does not exist")

// layout returns the metadata of each topic. If that is not available for a topic, its err says why.
func (c *cluster) layout(topics []string) (map[string]topicLayout, error) {
	answer, err := callAny(c, (*sarama.Broker).GetMetadata, sarama.NewMetadataRequest(c.config.Version, topics))
	if err != nil {
		return nil, err
	}
	addrs := map[int32]string{}
	for _, broker := range answer.Brokers {
		addrs[broker.ID()] = broker.Addr()
		if !slices.Contains(c.known, broker.Addr()) {
			c.known = append(c.known, broker.Addr())
		}
	}
	layout := map[string]topicLayout{}
	for _, name := range topics {
		layout[name] = topicLayout{err: fmt.Errorf("topic %s %w at %s", name, errNoTopic, c.known[0])}
	}
	for _, topic := range answer.Topics {
		if topic.Err == sarama.ErrNoError {
			layout[topic.Name] = describe(topic, addrs)
		} else if topic.Err != sarama.ErrUnknownTopicOrPartition {
			layout[topic.Name] = topicLayout{err: fmt.Errorf("topic %s: %w", topic.Name, topic.Err)}
		}
	}
	return layout, nil
}

// wholeLayout is like layout, but fails unless it can describe every topic.
func (c *cluster) wholeLayout(topics []string) (map[string]topicLayout, error) {
	layout, err := c.layout(topics)
	for _, name := range topics {
		err = cmp.Or(err, layout[name].err)
	}
	return layout, err
}

func describe(topic *sarama.TopicMetadata, addrs map[int32]string) topicLayout {
	t := topicLayout{leaders: make([]string, len(topic.Partitions))}
	if topic.Uuid != (sarama.Uuid{}) {
		t.id = topic.Uuid.String()
	}
	for _, p := range topic.Partitions {
		if p.ID >= 0 && int(p.ID) < len(t.leaders) {
			t.leaders[p.ID] = addrs[p.Leader]
		}
	}
	return t
}

// someTopics lists the cluster's first topics, as a hint in the error for a missing topic.
func (c *cluster) someTopics() string {
	const most = 20
	answer, err := callAny(c, (*sarama.Broker).GetMetadata, sarama.NewMetadataRequest(c.config.Version, nil))
	if err != nil {
		return ""
	}
	var names []string
	for _, topic := range answer.Topics {
		if !topic.IsInternal {
			names = append(names, topic.Name)
		}
	}
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return "; it has no topics"
	case len(names) > most:
		names = append(names[:most], "…")
	}
	return "; it has " + strings.Join(names, ", ")
}

// offset asks a partition's leader for sarama.OffsetOldest, sarama.OffsetNewest
// or the first offset at or after a time, which is -1 if there is none.
func (c *cluster) offset(leader string, id partitionID, at int64, isolation sarama.IsolationLevel) (int64, error) {
	offset, _, err := c.offsetAndEpoch(leader, id, at, isolation)
	return offset, err
}

// offsetAndEpoch is like offset, but also returns the leader epoch at that offset. For the newest offset, that
// is the current epoch.
func (c *cluster) offsetAndEpoch(leader string, id partitionID, at int64, isolation sarama.IsolationLevel) (int64, int32, error) {
	request := sarama.NewOffsetRequest(c.config.Version)
	request.IsolationLevel = isolation
	request.AddBlock(id.topic, id.index, at, 1)
	answer, err := call(c, leader, (*sarama.Broker).GetAvailableOffsets, request)
	if err != nil {
		return 0, 0, err
	}
	block := answer.GetBlock(id.topic, id.index)
	switch {
	case block == nil:
		return 0, 0, fmt.Errorf("%v: %w", id, sarama.ErrIncompleteResponse)
	case block.Err != sarama.ErrNoError:
		return 0, 0, fmt.Errorf("%v: %w", id, block.Err)
	}
	return block.Offset, block.LeaderEpoch, nil
}

// atStart retries a task's first contact with the cluster. A mistake in the address is reported within seconds.
// A cluster that reports a temporary error gets more time.
func (c *cluster) atStart(ctx context.Context, try func() error) error {
	began := time.Now()
	for {
		err := try()
		if err == nil {
			return nil
		}
		if time.Since(began) >= retryLimit(err) || !sleep(ctx, 200*time.Millisecond) {
			if errors.Is(err, errNoTopic) {
				err = fmt.Errorf("%w%s", err, c.someTopics())
			}
			return err
		}
	}
}

func retryLimit(err error) time.Duration {
	if _, lost := errors.AsType[*lossError](err); lost || errors.Is(err, sarama.ErrSASLAuthenticationFailed) {
		return 0
	}
	switch code, _ := errors.AsType[sarama.KError](err); code {
	case sarama.ErrLeaderNotAvailable, sarama.ErrNotLeaderForPartition, sarama.ErrOffsetNotAvailable, sarama.ErrUnknownTopicOrPartition,
		sarama.ErrConsumerCoordinatorNotAvailable, sarama.ErrNotCoordinatorForConsumer, sarama.ErrOffsetsLoadInProgress,
		sarama.ErrConcurrentTransactions, sarama.ErrUnstableOffsetCommit, sarama.ErrProducerFenced, sarama.ErrInvalidProducerEpoch, sarama.ErrInvalidTxnState:
		return 30 * time.Second
	}
	return time.Second
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
