package blob

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// The server echoes a body at a pace that takes many time-outs each way, and the caller then pauses for an hour.
func TestSlowTransfersAreNotCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slowly := func(r io.Reader) io.Reader { return &trickle{Reader: r, step: 32 << 10, pause: defaultTimeout / 3} }
		near, far := net.Pipe()
		go func() {
			defer func() { _ = far.Close() }()
			request, err := http.ReadRequest(bufio.NewReader(slowly(far)))
			if err != nil {
				return
			}
			body, _ := io.ReadAll(request.Body)
			_, _ = io.Copy(far, slowly(strings.NewReader(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body))))
		}()
		network := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil }}
		client := http.Client{Transport: stallGuard{next: network, timeout: defaultTimeout}}

		content := noise(2 << 20)
		response, err := client.Post("http://127.0.0.1/", "", strings.NewReader(content))
		must(t, err)
		defer func() { _ = response.Body.Close() }()
		start := make([]byte, 10)
		_, err = io.ReadFull(response.Body, start)
		must(t, err)
		time.Sleep(time.Hour)
		rest, err := io.ReadAll(response.Body)
		if err != nil || string(start)+string(rest) != content {
			t.Errorf("got %d bytes and %v", len(rest), err)
		}
	})
}
