package httpconns

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestSilentConnectionsGiveWayButBusyOnesDoNot(t *testing.T) {
	began, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		began <- struct{}{}
		<-release
	}))
	limit, closed := Limit(2), make(chan struct{}, 16)
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		limit(conn, state)
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	server.Start()
	defer server.Close()
	dial := func(send string) net.Conn {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(conn, send)
		return conn
	}
	call := func() net.Conn {
		defer func() { <-began }()
		return dial("GET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
	}
	wantClosed := func(conn net.Conn) {
		t.Helper()
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("got %v, want the connection closed", err)
		}
		<-closed
	}
	wantAnswer := func(conn net.Conn) {
		t.Helper()
		if _, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil {
			t.Error(err)
		}
		<-closed
	}

	first, second := dial(""), dial("")
	busy := []net.Conn{call()}
	wantClosed(first)
	busy = append(busy, call())
	wantClosed(second)
	wantClosed(dial(""))
	close(release)
	for _, conn := range busy {
		wantAnswer(conn)
	}
	wantAnswer(call())
}
