package transport

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/testing/pipetest"
)

func TestOnlySoManySilentConnectionsAreHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := pipetest.Listen()
		defer Listen(listener, Identity{}, security.Policy{}).Close()
		// join returns how long a real worker waits for its welcome, on the virtual clock.
		join := func() time.Duration {
			began := time.Now()
			if err := greet(listener.Dial(), greeting{Magic: magic, Version: Version}); err != nil {
				t.Fatal(err)
			}
			return time.Since(began)
		}
		first := listener.Dial()
		for range 254 {
			listener.Dial()
		}
		if wait := join(); wait != 0 {
			t.Errorf("behind 255 silent connections, a worker waited %v", wait)
		}
		listener.Dial()
		if wait := join(); wait != 5*time.Second {
			t.Errorf("behind 256 silent connections, a worker waited %v", wait)
		}
		synctest.Wait()
		if pipetest.IsOpen(first) {
			t.Error("a silent connection has outlasted its time")
		}
	})
}
