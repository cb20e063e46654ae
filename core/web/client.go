package web

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/gust-stream/gust/core/security"
)

// maxAnswer bounds what a [Client] reads.
const maxAnswer = 256 << 20

// A Client calls the web ports of a cluster's own daemons. Its URLs begin with http://, because
// the security policy adds any TLS. Like all of a cluster's connections, it uses no proxy.
type Client struct{ *http.Transport }

// NewClient returns a client with a policy's identity.
func NewClient(policy security.Policy) Client {
	return Client{&http.Transport{IdleConnTimeout: 30 * time.Second, DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return policy.Connect(ctx, conn)
	}}}
}

// Get returns an answer's body. A refusal is an [*Error].
func (c Client) Get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil || response.StatusCode == http.StatusOK {
		return body, err
	}
	refusal := &Error{Status: response.StatusCode, Message: response.Status}
	_ = json.Unmarshal(body, refusal) // If the body is not JSON, the status is the message.
	return nil, refusal
}

// GetJSON is [Client.Get] for an answer from [JSON].
func GetJSON[T any](ctx context.Context, c Client, url string) (value T, err error) {
	body, err := c.Get(ctx, url)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(body, &value)
	return value, err
}
