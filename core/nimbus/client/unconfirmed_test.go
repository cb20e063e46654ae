package client

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/nimbuserr"
)

func TestASubmissionThatLosesItsReplyMayStillTakeEffect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		conn, err := listener.Accept()
		_ = listener.Close()
		if err == nil {
			_, _ = conn.Read(make([]byte, 1<<16))
			_ = conn.Close()
		}
	}()
	c := New(security.Policy{}, listener.Addr().String())
	defer c.Close()
	submission := protocol.Submission{Topology: spec.Topology{Name: "orders"}}

	_, err = c.Submit(t.Context(), submission)
	if !errors.Is(err, nimbuserr.ErrUnconfirmed) || !strings.Contains(err.Error(), `"gust describe orders"`) {
		t.Errorf("a call that was received: got %v", err)
	}
	_, err = c.Submit(t.Context(), submission)
	if err == nil || errors.Is(err, nimbuserr.ErrUnconfirmed) {
		t.Errorf("a call to a closed port: got %v", err)
	}
}
