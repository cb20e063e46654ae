package transport

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

// A script is a fake socket. It gives fixed bytes and then closes, and records what is written to it.
type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func saying(data []byte) *script { return &script{says: bytes.NewReader(data)} }

func (s *script) Read(b []byte) (int, error)       { return s.says.Read(b) }
func (s *script) Write(b []byte) (int, error)      { return s.heard.Write(b) }
func (s *script) Close() error                     { return nil }
func (s *script) SetDeadline(time.Time) error      { return nil }
func (s *script) SetWriteDeadline(time.Time) error { return nil }

// converse sends some frames, and passes on those that the socket has.
func converse(socket *script, send [][]byte, take func([]byte)) error {
	var writer sync.WaitGroup
	defer writer.Wait()
	c := newConn(socket, &writer)
	for _, frame := range send {
		_ = c.Send(func(b []byte) []byte { return append(b, frame...) })
	}
	for {
		frame, err := c.Receive()
		if err != nil {
			return err
		}
		take(frame)
	}
}

func header(size int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(size)) }

const receiveBudget = keepBytes + 1<<20 // before a frame's bytes have come

func TestAFrameCostsWhatArrives(t *testing.T) {
	for size, want := range map[int]string{MaxFrame + 1: "larger than 256 MiB", MaxFrame: "EOF"} {
		memtest.Refused(t, want, receiveBudget, func() error {
			return converse(saying(append(header(size), "little"...)), nil, func([]byte) { t.Error("took a frame") })
		})
	}
	memtest.Proportional(t, 300_000, func(n int) func() error {
		socket := saying(append(header(n), make([]byte, n)...))
		return func() error {
			whole := false
			err := converse(socket, nil, func(frame []byte) { whole = len(frame) == n })
			if !whole {
				return err
			}
			return nil
		}
	})
}

// FuzzFrames compares Receive with a plain loop, and sends the frames back.
func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(header(2), []byte("ab"), header(0), header(5), []byte("cut")), uint32(0))
	f.Add(header(MaxFrame+1), uint32(0))
	f.Add(header(bufferBytes), uint32(bufferBytes+headerBytes))
	f.Add(header(bufferBytes+1), uint32(bufferBytes+1))
	f.Fuzz(func(t *testing.T, data []byte, padding uint32) {
		data = slices.Concat(data, bytes.Repeat([]byte{1}, int(padding%(2*bufferBytes))))
		var want, got [][]byte
		rest := data
		for len(rest) >= headerBytes {
			end := headerBytes + int(binary.LittleEndian.Uint32(rest))
			if end > len(rest) {
				break
			}
			want, rest = append(want, rest[headerBytes:end]), rest[end:]
		}
		memtest.Within(t, receiveBudget+64*len(data), func() {
			_ = converse(saying(data), nil, func(frame []byte) { got = append(got, bytes.Clone(frame)) })
		})
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %d frames, want %d, or they differ", len(got), len(want))
		}
		back := saying(nil)
		_ = converse(back, got, nil)
		if !bytes.Equal(back.heard.Bytes(), data[:len(data)-len(rest)]) {
			t.Fatal("the frames were sent back changed")
		}
	})
}

// FuzzGreeting checks that only the right identity is accepted, and that both ends agree on the outcome.
func FuzzGreeting(f *testing.F) {
	identity := Identity{Placement: [16]byte{1}, Graph: [16]byte{2}}
	good, _ := binary.Append(nil, binary.LittleEndian, greeting{magic, Version, identity, Slot{3, 1}, 7})
	const identifying = 4 + 4 + 16 + 16
	f.Add(good)
	f.Add(good[:identifying])
	for _, at := range []int{0, 4, 8, 24} {
		f.Add(slices.Concat(good[:at], []byte{0xff}, good[at+1:]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e := &Endpoint{identity: identity, ctx: context.Background(), arrived: map[Slot]arrival{}, changed: make(chan struct{})}
		socket := saying(data)
		want := len(data) >= len(good) && bytes.HasPrefix(data, good[:identifying])
		admitted := e.admit(socket)
		greeted := greet(saying(socket.heard.Bytes()), greeting{})
		if (admitted == nil) != want || (greeted == nil) != want || (len(e.arrived) == 1) != want {
			t.Fatalf("admit gave %v and greet %v; want a welcome: %t", admitted, greeted, want)
		}
		if len(data) >= len(good) && errors.Is(greeted, ErrVersion) == bytes.HasPrefix(data, good[:8]) {
			t.Fatalf("%x was told %v", data[:8], greeted)
		}
	})
}
