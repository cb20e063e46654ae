package thrift

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/internal/testing/memtest"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// A script is a connection that says its piece and hangs up, and keeps what it is told.
type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func (s *script) Read(b []byte) (int, error)       { return s.says.Read(b) }
func (s *script) Write(b []byte) (int, error)      { return s.heard.Write(b) }
func (s *script) Close() error                     { return nil }
func (s *script) LocalAddr() net.Addr              { return nil }
func (s *script) RemoteAddr() net.Addr             { return nil }
func (s *script) SetReadDeadline(time.Time) error  { return nil }
func (s *script) SetWriteDeadline(time.Time) error { return nil }

// taker accepts any topology, the deepest of our structs. Its other methods panic.
type taker struct{ storm.Nimbus }

func (taker) SubmitTopology(context.Context, string, string, string, *storm.StormTopology) error {
	return nil
}

const requestLimit = 16 << 20

// A reply is what the library's own client reads of one.
type reply struct {
	seq     int32
	failure error
}

func repliesTo(t *testing.T, sent []byte) (replies []reply) {
	conn := &script{says: bytes.NewReader(sent)}
	config := ServerConfig{MaxRequest: requestLimit, Log: slog.New(slog.DiscardHandler)}
	NewServer(nil, config, storm.NewNimbusProcessor(taker{})).admit(conn).serve(context.Background())
	in := apache.NewTBinaryProtocolConf(apache.NewTFramedTransportConf(&apache.TMemoryBuffer{Buffer: &conn.heard}, nil), nil)
	for {
		_, kind, seq, err := in.ReadMessageBegin(t.Context())
		if err != nil {
			return replies
		}
		r := reply{seq: seq}
		if kind == apache.EXCEPTION {
			failure := apache.NewTApplicationException(0, "")
			r.failure, err = failure, failure.Read(t.Context(), in)
		} else {
			err = in.Skip(t.Context(), apache.STRUCT)
		}
		if err != nil {
			t.Fatalf("reply %d cannot be read: %v", len(replies), err)
		}
		replies = append(replies, r)
	}
}

func word(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

const (
	submitCall = "\x80\x01\x00\x01\x00\x00\x00\x0esubmitTopology\x00\x00\x00\x07"
	// The topology, and in it a map of bolts, which its length must follow.
	boltsField = "\x0c\x00\x04" + "\x0d\x00\x02\x0b\x0c"
)

func submitFrame(args string) []byte { return []byte(word(len(submitCall+args)) + submitCall + args) }

func submission(bolts int) []byte {
	topology := &storm.StormTopology{Bolts: map[string]*storm.Bolt{}}
	for i := range bolts {
		topology.Bolts[word(i)] = &storm.Bolt{
			BoltObject: &storm.ComponentObject{Shell: &storm.ShellComponent{}},
			Common: &storm.ComponentCommon{
				Inputs:  map[*storm.GlobalStreamId]*storm.Grouping{{}: {Fields: []string{"word"}}},
				Streams: map[string]*storm.StreamInfo{"default": {OutputFields: []string{"word"}}},
			},
		}
	}
	c := newCodec()
	_ = c.message(context.Background(), "submitTopology", apache.CALL, 7, &storm.NimbusSubmitTopologyArgs{Topology: topology})
	return c.buf.Bytes()
}

func TestClaimsAndNestingCostLittle(t *testing.T) {
	asking := func(sent []byte) func() error {
		return func() error {
			if replies := repliesTo(t, sent); len(replies) == 1 {
				return replies[0].failure
			}
			return errors.New("no reply")
		}
	}
	padding := strings.Repeat("\xff", 2<<20-100)
	for _, c := range []struct {
		want string
		sent []byte
	}{
		{"no reply", []byte(word(requestLimit) + submitCall)},
		{"message too large", []byte(word(MaxFrame) + submitCall + padding)},
		{"EOF", submitFrame("\x0b\x00\x01" + word(200<<20))},
		{"only 0 remaining", submitFrame(boltsField + word(100_000))},
		{"exceeds the limit of 131072", submitFrame(boltsField + word(400_000) + padding)},
		{"Depth limit", submitFrame(strings.Repeat("\x0c\x00\x63", 1<<14))},
		{"Depth limit", submitFrame("\x0f\x00\x63" + strings.Repeat("\x0f"+word(1), 1<<14))},
	} {
		// The frame's buffer doubles as it arrives, and the race detector doubles that again.
		memtest.Refused(t, c.want, 9*len(c.sent)+1<<20, asking(c.sent))
	}
	memtest.Proportional(t, 400, func(n int) func() error { return asking(submission(n)) })
}

// FuzzServer wants a reply to each whole call, in order, until the first frame
// that is none. Its input is sent as it is, and as the arguments of a call.
func FuzzServer(f *testing.F) {
	whole := submission(2)
	f.Add(slices.Concat(whole, submitFrame("\xff"), whole, whole[:30]))
	f.Add(whole[headerSize+len(submitCall):])
	f.Add([]byte(word(requestLimit+1) + submitCall + strings.Repeat("x", messageHead)))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, sent := range [][]byte{input, submitFrame(string(input))} {
			want, oversized := callsIn(sent)
			var got []int32
			memtest.Within(t, 4096*len(sent)+1<<20, func() {
				for _, r := range repliesTo(t, sent) {
					got = append(got, r.seq)
				}
			})
			if oversized && len(got) == len(want)+1 { // its refusal
				got = got[:len(want)]
			}
			if !slices.Equal(got, want) {
				t.Fatalf("replies to %v, want to %v", got, want)
			}
		}
	})
}

// callsIn returns the sequence numbers of the calls that data begins with.
func callsIn(data []byte) (seqs []int32, oversized bool) {
	for len(data) >= headerSize {
		size := int(binary.BigEndian.Uint32(data))
		data = data[headerSize:]
		if size > len(data) {
			return seqs, size > requestLimit
		}
		in := apache.NewTBinaryProtocolConf(&apache.TMemoryBuffer{Buffer: bytes.NewBuffer(data[:size])}, nil)
		_, kind, seq, err := in.ReadMessageBegin(context.Background())
		if err != nil || kind != apache.CALL {
			break
		}
		seqs, data = append(seqs, seq), data[size:]
	}
	return seqs, false
}
