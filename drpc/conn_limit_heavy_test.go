//go:build heavy

package drpc

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/internal/testing/pipetest"
)

func TestHeavyTheHTTPPortHolds16384Connections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, err := NewServer(ServerConfig{})
		if err != nil {
			t.Fatal(err)
		}
		listener := pipetest.Listen()
		server.web = listener
		stopped := make(chan error)
		go func() { stopped <- server.Run(t.Context()) }()
		t.Cleanup(func() { <-stopped })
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
