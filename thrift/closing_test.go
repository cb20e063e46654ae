package thrift_test

import (
	"errors"
	"testing"

	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

func TestAnAnnouncedCloseLeavesNoCallInDoubt(t *testing.T) {
	for range 50 {
		f := serve(t, anyPort, thrift.ServerConfig{AnnouncesClose: true})
		f.wantEcho(t)
		answered := f.calls.Load()
		go f.stop()
		_, err := f.call(t.Context(), "echo", "")
		for ; err == nil; _, err = f.call(t.Context(), "echo", "") {
			answered++
		}
		f.stop()
		if !errors.As(err, new(*thrift.NotSentError)) || f.calls.Load() != answered {
			t.Fatalf("%d calls ran, %d were answered, and the last got %v", f.calls.Load(), answered, err)
		}
	}
}

func TestAPooledCallNeverDials(t *testing.T) {
	f, missed := serve(t, anyPort, thrift.ServerConfig{}), 0
	pooled := storm.NewDistributedRPCClient(f.client.Pooled(func() { missed++ }))
	if _, err := pooled.Execute(t.Context(), "echo", "a"); !errors.As(err, new(*thrift.NotSentError)) || missed != 1 {
		t.Fatalf("with no connection: got %v, and %d notices", err, missed)
	}
	if err := f.client.Dial(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, err := pooled.Execute(t.Context(), "echo", "a"); got != "a" || missed != 1 || f.calls.Load() != 1 {
		t.Errorf("with a connection: got %q, %v, and %d notices", got, err, missed)
	}
}
