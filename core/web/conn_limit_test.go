package web

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/internal/testing/pipetest"
)

func TestSlowHeadersAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, server := pipetest.Listen(), NewServer(http.NotFoundHandler())
		go func() { _ = server.Serve(listener) }()
		defer func() { _ = server.Close() }()
		conn, began := listener.Dial(), time.Now()
		_, err := io.WriteString(conn, "GET / HTTP/1.1\r\n")
		for err == nil && time.Since(began) < time.Minute {
			time.Sleep(900 * time.Millisecond) // The clock is virtual.
			_, err = io.WriteString(conn, "More: headers\r\n")
		}
		if held := time.Since(began).Truncate(time.Second); held != 10*time.Second {
			t.Errorf("the connection was held for %v", held)
		}
	})
}
