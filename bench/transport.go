package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

var _ = register(benchmark{name: "transport", run: benchTransport})

func benchTransport(r *report) error {
	for _, size := range []int{8, 100} {
		const tuples = 4_000_000
		key := strings.Repeat("k", size)
		rates, err := medians(5,
			func() (float64, error) { return twoWorkers(key, tuples) },
			func() (float64, error) { return bareTCP(key, tuples) },
		)
		if err != nil {
			return err
		}
		r.atLeast(fmt.Sprintf("between two workers, %d bytes and a number", size), "M/s", rates[0], rates[1], 0.4)
	}
	return nil
}

func loopback() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }

// twoWorkers runs a spout on one worker and a bolt on another. Like the floor's two ends, they run in this
// process and share nothing but the socket.
func twoWorkers(key string, tuples int64) (float64, error) {
	store, err := os.MkdirTemp("", "gust-bench-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(store) }()
	sum := new(padded)
	var began, ended time.Time
	t := core.NewTopology("transport").Set(core.Ackers, 0).Set(core.CheckpointStore, store)
	t.Spout("from", source(func(_ *core.Task, out *core.Out[event]) func() error { return counting(out, key, tuples, &began) }))
	t.Bolt("to", core.Sink(func(in event) error {
		sum.n += in.N
		if in.N == tuples-1 {
			ended = time.Now()
		}
		return nil
	})).From("from", core.Shuffle())

	first, err1 := loopback()
	second, err2 := loopback()
	if err := errors.Join(err1, err2); err != nil {
		return 0, err
	}
	peers := []worker.Peer{{Addr: first.Addr().String(), Tasks: []int{1}}, {Addr: second.Addr().String(), Tasks: []int{2}}}
	var workers sync.WaitGroup
	errs := make([]error, 2)
	for i, listener := range []net.Listener{first, second} {
		place := &worker.Cluster{Epoch: 1, Listener: listener, Peers: peers, Self: i}
		workers.Go(func() { errs[i] = worker.Run(context.Background(), t, worker.Options{Cluster: place}) })
	}
	workers.Wait()
	return float64(tuples) / float64(ended.Sub(began).Microseconds()), errors.Join(errs[0], errs[1], checkSum(sum.n, tuples))
}

// bareTCP sends the same tuples in batches of the same size and layout: eight
// bytes of header for each, then its tagged values. It has no flow control,
// and makes one string of each batch, for the keys to outlive the buffer.
func bareTCP(key string, tuples int64) (float64, error) {
	listener, err := loopback()
	if err != nil {
		return 0, err
	}
	defer func() { _ = listener.Close() }()
	out, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	in, err := listener.Accept()
	if err != nil {
		return 0, errors.Join(err, out.Close())
	}
	began := time.Now()
	sent := make(chan error)
	go func() { sent <- errors.Join(bareSend(out, key, tuples), out.Close()) }()
	sum, err := bareReceive(bufio.NewReaderSize(in, 256<<10), key)
	rate := float64(tuples) / float64(time.Since(began).Microseconds())
	return rate, errors.Join(err, in.Close(), <-sent, checkSum(sum, tuples))
}

const (
	wireBatch = 1024
	rowHeader = 8
)

func bareSend(out io.Writer, key string, tuples int64) error {
	var frame []byte
	for n := int64(0); n < tuples; {
		frame = append(frame[:0], 0, 0, 0, 0)
		for end := min(n+wireBatch, tuples); n < end; n++ {
			frame = append(binary.LittleEndian.AppendUint64(frame, 0), 's')
			frame = append(binary.AppendUvarint(frame, uint64(len(key))), key...)
			frame = binary.AppendVarint(append(frame, 'i'), n)
		}
		binary.LittleEndian.PutUint32(frame, uint32(len(frame)-4))
		if _, err := out.Write(frame); err != nil {
			return err
		}
	}
	return nil
}

func bareReceive(in *bufio.Reader, key string) (sum int64, err error) {
	var batch []event
	for {
		header, err := in.Peek(4)
		if errors.Is(err, io.EOF) {
			return sum, nil
		} else if err != nil {
			return 0, err
		}
		frame, err := in.Peek(4 + int(binary.LittleEndian.Uint32(header)))
		if err != nil {
			return 0, err
		}
		batch = batch[:0]
		for text, at := string(frame), 4; at < len(frame); {
			size, n := binary.Uvarint(frame[at+rowHeader+1:])
			at += rowHeader + 1 + n + int(size)
			number, n := binary.Varint(frame[at+1:])
			batch, at = append(batch, event{text[at-int(size) : at], number}), at+1+n
		}
		if batch[0].Key != key {
			return 0, fmt.Errorf("received the key %q", batch[0].Key)
		}
		for _, e := range batch {
			sum += e.N
		}
		_, _ = in.Discard(len(frame))
	}
}
