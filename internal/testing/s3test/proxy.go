package s3test

import (
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
)

// A Fault handles a request in the server's place. It may pass it on to the server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// A Proxy stands in front of an S3 server, on the same host, until its test ends.
type Proxy struct {
	// URL is its address, and Query is the parameters of a location behind it.
	URL, Query string

	fault atomic.Pointer[Fault]
	ended chan struct{}
}

// StartProxy starts a proxy with no fault for the server at a URL.
func StartProxy(t *testing.T, serverURL string) *Proxy {
	target, err := url.Parse(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	server := httputil.NewSingleHostReverseProxy(target) // This keeps the Host header, which is signed.
	server.Transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	server.ErrorLog = log.New(io.Discard, "", 0)
	p := &Proxy{ended: make(chan struct{})}
	p.Set(nil)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := *p.fault.Load(); fault != nil {
			fault(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	listener, err := net.Listen("tcp", net.JoinHostPort(target.Hostname(), "0"))
	if err != nil {
		t.Fatal(err)
	}
	front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	front.Start()
	t.Cleanup(func() {
		close(p.ended)
		front.Close()
	})
	p.URL, p.Query = front.URL, "?region=us-east-1&endpoint="+front.URL
	return p
}

// Set applies a fault to the requests that follow. Nil removes it.
func (p *Proxy) Set(fault Fault) { p.fault.Store(&fault) }

// StallRequest is a Fault that neither reads a request nor answers it.
func (p *Proxy) StallRequest(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	select {
	case <-r.Context().Done():
	case <-p.ended:
	}
	panic(http.ErrAbortHandler)
}

// StallBody is a Fault that sends the server's headers and half of its body, and then nothing.
func (p *Proxy) StallBody(w http.ResponseWriter, r *http.Request, server http.Handler) {
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	if reply.Body.Len() > 0 {
		_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
		_ = http.NewResponseController(w).Flush()
		p.StallRequest(w, r, server)
	}
}

// IgnoreCondition is a Fault that makes every conditional write a plain one.
// The header is signed, so a server that checks signatures refuses the request instead.
func IgnoreCondition(w http.ResponseWriter, r *http.Request, server http.Handler) {
	r.Header.Del("If-None-Match")
	server.ServeHTTP(w, r)
}
