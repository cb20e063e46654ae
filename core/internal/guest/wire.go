package guest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// This file and gust.host.Wire are the two halves of the protocol. The host's jar is part of
// the worker's binary, so the protocol needs no version.
//
// A frame is its length in 4 bytes, and then a kind in one. Numbers are little-endian. A text is
// its length in 4 bytes and its content. Values are as tuple.Append writes them.
//
// The comments below list the fields of each frame and record in order, each with its type.

// These are the frames that a worker sends.
const (
	// These travel on the control connection, which opens with frameSetup. That connection also carries
	// frameClose with a task u32, for a task that may be too busy to read its own connection.

	frameSetup = iota // frameSetup holds the setup, as JSON.
	frameWatch        // frameWatch says whether a task is tapped: task u32, watched u8.
	frameStop         // frameStop asks the JVM to exit.

	// These travel on a task's connection, which opens with frameOpen. The JVM answers frameClose by closing
	// the connection. It answers a request with frames that end in frameDone. frameOrders is a request only
	// if it deactivates the spout.

	// frameOpen opens a task: session text, task u32, watched u8. frameState follows it.
	frameOpen
	// frameBatches holds a bolt's input: sample u8, and then the rows. A row is sender u16, input u16,
	// anchors, a form and its content.
	frameBatches
	// frameTick gives a bolt a tick.
	frameTick
	// frameSync asks a bolt for its output so far.
	frameSync
	// frameOrders controls a spout: active u8, credit u32, the number of acks u32, and then an id u64 for
	// each ack and for each failure.
	frameOrders
	// frameClose closes the task.
	frameClose
	// frameState holds a key text and a value text for each entry of the state. An empty frame is the last.
	frameState
)

// These are the frames that a JVM sends.
const (
	// These travel on the control connection.

	frameReady  = iota // frameReady says that the JVM has started.
	frameBeat          // frameBeat is a heartbeat.
	frameLog           // frameLog is a log record: task u32, level u8, logger text, message text.
	frameMetric        // frameMetric sets a metric: task u32, counter u8, name text, statistic text, value f64.
	frameFatal         // frameFatal reports a crash: task u32, summary text, stack text, a described tuple.
	frameWake          // frameWake says that a bolt has output outside a call: task u32.

	// These travel on a task's connection.

	// frameOutput holds a task's output: the number of emits u32, unsettled u8, and then records. unsettled
	// says that the bolt has not acked some inputs that are in no tree. An emit is never split over two frames.
	frameOutput
	// frameDone has the same fields as frameOutput, and ends an answer.
	frameDone
)

// These are the records of a task's output. Anchors are written as their number u16, and then a root u64 and
// an edge u64 for each.
const (
	recordDeliver = iota // recordDeliver sends a tuple: edge u16, task index i16, anchors, a form and its content.
	recordTree           // recordTree starts a tree: id u64. The spout's next deliveries are in it, and give no root.
	recordAck            // recordAck acks tuples of one tree: root u64, edges u64.
	recordFail           // recordFail fails a tuple: a described tuple, anchors.
	recordRenew          // recordRenew restarts a tree's time-out: root u64.
	recordError          // recordError reports an error: summary text, stack text, a described tuple.
	recordShow           // recordShow gives a tuple to the taps: stream u16, a list of values.
	recordKey            // recordKey is a sample of a key: a list of the last row's grouping fields.
	recordPut            // recordPut sets an entry of the state: key text, value text.
	recordDelete         // recordDelete deletes an entry of the state: key text.
)

// These are the forms in which a tuple's values travel.
const (
	formEmpty = iota // formEmpty has no content, because the tuple has no fields.
	formLocal        // formLocal has no content. The values wait in the JVM's queue for this pair of tasks.
	formKryo         // formKryo has one text, which holds the values in Kryo's encoding.
	formPlain        // formPlain has a value for each field.
)

const (
	maxFrame   = 1 << 30
	readBuffer = 32 << 10
)

var (
	le         = binary.LittleEndian
	errCorrupt = errors.New("sent a frame that is truncated or corrupt")
)

func beginFrame(buffer []byte, kind byte) []byte { return append(buffer[:0], 0, 0, 0, 0, kind) }

func writeFrame(conn net.Conn, frame []byte) error {
	if len(frame) > maxFrame {
		return fmt.Errorf("cannot take a message of %d bytes: the limit is %d", len(frame), maxFrame)
	}
	le.PutUint32(frame, uint32(len(frame)-4))
	_, err := conn.Write(frame)
	return err
}

func appendText(b []byte, text string) []byte {
	return append(le.AppendUint32(b, uint32(len(text))), text...)
}

func appendBool(b []byte, set bool) []byte {
	if set {
		return append(b, 1)
	}
	return append(b, 0)
}

// A frame is read from its start. Its bytes never change, so texts refer to them.
// Reading past its end gives zeros and sets corrupt.
type frame struct {
	kind    byte
	rest    []byte
	corrupt bool
}

func readFrame(r *bufio.Reader) (frame, error) {
	header, err := r.Peek(5)
	if err != nil {
		return frame{}, err
	}
	size, f := le.Uint32(header), frame{kind: header[4]}
	if size == 0 || size > maxFrame {
		return f, errCorrupt
	}
	_, _ = r.Discard(len(header))
	f.rest = make([]byte, size-1)
	_, err = io.ReadFull(r, f.rest)
	return f, err
}

var zeros [8]byte

func (f *frame) take(n int) []byte {
	if n > len(f.rest) {
		f.rest, f.corrupt = nil, true
		return zeros[:]
	}
	b := f.rest[:n]
	f.rest = f.rest[n:]
	return b
}

func (f *frame) u8() byte    { return f.take(1)[0] }
func (f *frame) u16() uint16 { return le.Uint16(f.take(2)) }
func (f *frame) u32() int    { return int(le.Uint32(f.take(4))) }
func (f *frame) u64() uint64 { return le.Uint64(f.take(8)) }

func (f *frame) text() string {
	b := f.take(f.u32())
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func (f *frame) value() tuple.Value {
	v, rest, err := tuple.Read(f.rest)
	f.rest, f.corrupt = rest, f.corrupt || err != nil
	return v
}

func (f *frame) list() (items []tuple.Value) {
	if f.value().Decode(&items) != nil {
		f.corrupt = true
	}
	return items
}

func (f *frame) anchors(into []tuple.Anchor) []tuple.Anchor {
	return tuple.ReadAnchors(into[:0], f.take(16*int(f.u16())))
}
