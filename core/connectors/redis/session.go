package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/gust-stream/gust/core"
)

// A session is one task's connection, and the goroutine that uses it. The connection is dropped after any
// failure of the server or the network, since the next connection may reach a server that has taken over.
type session struct {
	options *goredis.Options
	timeout time.Duration
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	client      *goredis.Client    // client is nil while there is no connection.
	closeClient context.CancelFunc // closeClient closes the client. The end of ctx does so too.
}

func openSession(t *core.Task, keys Keys, timeout time.Duration) (*session, error) {
	options, err := keys.options()
	if err != nil {
		return nil, core.Fatal(fmt.Errorf("redis: %w", err))
	}
	// The bolts do their own retries, and count them. Every server and proxy supports RESP2.
	options.MaxRetries = -1
	options.DialerRetries = 1
	options.PoolSize = 1
	options.Protocol = 2
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	options.ReadTimeout, options.WriteTimeout = timeout, timeout
	s := &session{options: options, timeout: timeout}
	s.ctx, s.cancel = context.WithCancel(t.Context())
	return s, nil
}

func (s *session) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: s.timeout}
	if s.options.TLSConfig != nil {
		return (&tls.Dialer{NetDialer: dialer, Config: s.options.TLSConfig}).DialContext(ctx, "tcp", s.options.Addr)
	}
	return dialer.DialContext(ctx, "tcp", s.options.Addr)
}

// connect dials before the library does, which would print each failure of an outage to standard error.
func (s *session) connect() error {
	conn, err := s.dial(s.ctx)
	if err != nil {
		return err
	}
	var used atomic.Bool
	options := *s.options
	options.Dialer = func(ctx context.Context, _, _ string) (net.Conn, error) {
		if used.Swap(true) {
			return s.dial(ctx)
		}
		return conn, nil
	}
	client := goredis.NewClient(&options)
	ctx, closeClient := context.WithCancel(s.ctx)
	s.client, s.closeClient = client, closeClient
	context.AfterFunc(ctx, func() {
		// Every command has been answered, or will be sent again.
		_ = client.Close()
		_ = conn.Close()
	})
	return nil
}

func (s *session) disconnect() {
	if s.client != nil {
		s.closeClient()
	}
	s.client = nil
}

// send runs commands as one pipeline, or as one transaction. If it returns nil, each command has its own
// outcome. An error is a failure of the server or the connection, and should be retried unless it is fatal.
func (s *session) send(commands []*goredis.Cmd, atomically bool) error {
	err := s.exchange(commands, atomically)
	if err == nil {
		return nil
	}
	s.disconnect()
	err = fmt.Errorf("redis at %s: %w", s.options.Addr, err)
	if goredis.HasErrorPrefix(err, "MOVED") || goredis.HasErrorPrefix(err, "CROSSSLOT") {
		return core.Fatal(fmt.Errorf("%w: the server is part of a Redis Cluster, which Gust does not support", err))
	}
	return err
}

func (s *session) exchange(commands []*goredis.Cmd, atomically bool) error {
	if s.client == nil {
		if err := s.connect(); err != nil {
			return err
		}
		// For a user who may not begin a transaction, Redis would run its commands anyway, at every retry.
		if atomically {
			if err := s.exchange([]*goredis.Cmd{s.command("MULTI"), s.command("EXEC")}, false); err != nil {
				return err
			}
		}
	}
	pipeline := s.client.Pipeline()
	if atomically {
		pipeline = s.client.TxPipeline()
	}
	for _, c := range commands {
		c.SetErr(nil)
		_ = pipeline.Process(s.ctx, c) // It only queues the command.
	}
	_, err := pipeline.Exec(s.ctx)
	if _, answered := errors.AsType[goredis.Error](err); err != nil && !answered {
		return err
	}
	return serverError(commands, atomically)
}

// serverError returns the first error that was not caused by a command's key. It returns nil once a part of a
// transaction has run, because the rest has then run too, and a retry would only repeat that part.
func serverError(commands []*goredis.Cmd, atomically bool) (fault error) {
	for _, c := range commands {
		err := c.Err()
		switch {
		case err == nil && atomically:
			return nil
		case err == nil || errors.Is(err, goredis.Nil) || goredis.HasErrorPrefix(err, "WRONGTYPE"):
		case fault == nil || goredis.IsExecAbortError(fault):
			fault = err
		}
	}
	return fault
}

func (s *session) command(args ...any) *goredis.Cmd { return goredis.NewCmd(s.ctx, args...) }

func (s *session) close() error {
	s.cancel()
	s.running.Wait()
	return nil
}

// rejection turns Redis's error about a key into a rejection of the tuple.
func rejection(key string, err error) error {
	return core.Reject(fmt.Errorf("redis: key %.200q: %w", key, err))
}

func checkSize(bytes int) error {
	if bytes > maxBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", bytes, maxBytes)
	}
	return nil
}
