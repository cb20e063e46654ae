package nimbus_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/nimbuserr"
)

// cutAt returns a client whose connection to Nimbus breaks when it sends one method.
func (r *rig) cutAt(method string) *client.Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.Cleanup(func() { _ = listener.Close() })
	relay := func(from net.Conn) {
		defer func() { _ = from.Close() }()
		to, err := net.Dial("tcp", r.config.Addr)
		if err != nil {
			return
		}
		defer func() { _ = to.Close() }()
		go func() { _, _ = io.Copy(from, to) }()
		buffer := make([]byte, 1<<16)
		for {
			n, err := from.Read(buffer)
			if err != nil || bytes.Contains(buffer[:n], []byte(method)) {
				return
			}
			_, _ = to.Write(buffer[:n])
		}
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(conn)
		}
	}()
	c := client.New(security.Policy{}, listener.Addr().String())
	r.Cleanup(c.Close)
	return c
}

func TestAnImportMayStillTakeEffectOnlyOnceItsUploadIsDone(t *testing.T) {
	r := start(t, nimbus.Config{Store: t.TempDir()})
	for method, want := range map[string]bool{"uploadChunk": false, "gustImport": true} {
		_, err := r.cutAt(method).Import(t.Context(), strings.NewReader("an export"))
		if !errors.Is(err, nimbuserr.ErrMayHaveRun) || strings.Contains(err.Error(), "may still take effect") != want {
			t.Errorf("cut at %s: got %v", method, err)
		}
	}
}
