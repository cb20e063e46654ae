//go:build heavy

package web

import (
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/internal/testing/pipetest"
)

func TestHeavyAPortHolds16384Connections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, server := pipetest.Listen(), NewServer(http.NotFoundHandler())
		go func() { _ = server.Serve(listener) }()
		defer func() { _ = server.Close() }()
		conns := make([]net.Conn, 16_384)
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
