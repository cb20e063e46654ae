//go:build heavy

package thrift_test

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/internal/testing/pipetest"
	"github.com/gust-stream/gust/thrift"
)

func TestHeavyAPortHolds4096Connections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := pipetest.Listen()
		go func() { _ = thrift.NewServer(listener, thrift.ServerConfig{}).Run(t.Context()) }()
		conns := make([]net.Conn, 4096)
		for i := range conns {
			conns[i] = listener.Dial()
			if i == 0 { // The first is then the one that has been idle longest, on the virtual clock.
				time.Sleep(time.Millisecond)
			}
		}
		synctest.Wait()
		if !pipetest.IsOpen(conns[0]) {
			t.Error("a connection was closed within the limit")
		}
		conns = append(conns, listener.Dial())
		synctest.Wait()
		for i, conn := range conns {
			if open := pipetest.IsOpen(conn); open != (i > 0) {
				t.Fatalf("past the limit, connection %d is open: %t", i, open)
			}
		}
	})
}
