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

// These are the frames that a worker sends.
const (
	// On the control connection, which opens with frameSetup.
	frameSetup = iota // the setup, as JSON
	frameWatch        // task u32, watched u8
	frameStop
	// It also carries frameClose with a task u32, for a task that may be too busy to read its own connection.

	// On a task's connection, which opens with frameOpen. The JVM answers frameClose
	// by hanging up, and a request with frames that end in frameDone. Orders are
	// a request only if they deactivate.
	frameOpen    // session text, task u32, watched u8; frameState follows
	frameBatches // sample u8, then for each row: sender u16, input u16, anchors, a form and its content
	frameTick
	frameSync   // asks a bolt for its output so far
	frameOrders // active u8, credit u32, acks u32, then the ids u64 of those acks and of failures
	frameClose
	frameState // a key and a value text for each entry; an empty frame is the last
)

// These are the frames that a JVM sends.
const (
	// On the control connection.
	frameReady  = iota
	frameBeat   //
	frameLog    // task u32, level u8, logger text, message text
	frameMetric // task u32, counter u8, name text, statistic text, value f64
	frameFatal  // task u32, summary text, stack text, a described tuple
	frameWake   // task u32: a bolt has output outside a call

	// On a task's connection: the number of emits u32, whether inputs that are in no tree are unsettled u8,
	// then records. An emit is never split over two frames.
	frameOutput
	frameDone // the same, as the end of an answer
)

// The records of a task's output. Anchors are their number u16, then a root and an edge u64 for each.
const (
	recordDeliver = iota // edge u16, task index i16, anchors, a form and its content
	recordTree           // id u64; a spout's next deliveries are in this tree, and give no root
	recordAck            // root u64, edges u64
	recordFail           // a described tuple, anchors
	recordRenew          // root u64
	recordError          // summary text, stack text, a described tuple
	recordShow           // stream u16, then a list for the taps
	recordKey            // a list: the grouping fields of the last row
	recordPut            // key text, value text
	recordDelete         // key text
)

// The forms in which a tuple's values travel.
const (
	formEmpty = iota // it has no fields
	formLocal        // they wait in the JVM's queue for this pair of tasks
	formKryo         // a text
	formPlain        // a value for each field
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
