package alerts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/internal/retry"
)

const (
	sendTimeout = 15 * time.Second
	// burst is how many requests an address may get in a row, with no pause. Later ones wait for
	// twice [Config.Pace], so no minute has more than the 20 that DingTalk and WeCom accept.
	burst = 4
)

var errGone = errors.New("its story or tag was hidden or removed")

// A finalError is a failure that another try would repeat.
type finalError struct{ error }

// A sender serves one address, so that a slow or dead one does not delay the others.
type sender struct {
	*task
	endpoint  *endpoint
	transport *http.Transport
	woken     chan struct{}
}

func newSender(t *task, e *endpoint) *sender {
	// Each request has a connection of its own, since alerts are minutes apart.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	return &sender{task: t, endpoint: e, transport: transport, woken: make(chan struct{}, 1)}
}

func (s *sender) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (s *sender) run(ctx context.Context) {
	pace := s.config.Pace
	limiter := rate.NewLimiter(rate.Every(2*pace), burst)
	waits := backoff.ExponentialBackOff{InitialInterval: pace / 2, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: 60 * pace}
	for ctx.Err() == nil {
		p, found := s.next(s.endpoint.key)
		if !found {
			select {
			case <-s.woken:
			case <-ctx.Done():
			}
			continue
		}
		if limiter.Wait(ctx) != nil {
			return
		}
		var retryAfter time.Duration
		err := recoverPanic(func() (err error) {
			retryAfter, err = s.try(ctx, p)
			return err
		})
		if err != nil && ctx.Err() != nil {
			return
		}
		s.recordTry(p, err)
		if _, final := errors.AsType[finalError](err); err == nil || final || errors.Is(err, errGone) {
			waits.Reset()
		} else {
			retry.Sleep(ctx, max(waits.NextBackOff(), retryAfter))
		}
	}
}

// try sends an alert once. After a failure, it also returns how long the receiver asked us to wait.
func (s *sender) try(ctx context.Context, p pending) (retryAfter time.Duration, err error) {
	m, err := composeCommitted(ctx, draft{s.task, p})
	if err != nil {
		return 0, err
	}
	e := s.endpoint
	body, err := e.template.render(m)
	if err != nil {
		return 0, finalError{fmt.Errorf("the template %s: %w", e.templateName, err)}
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if e.kafka != nil {
		return 0, kafka.Send(ctx, *e.kafka, p.ID, body, e.signatureHeaders(p.ID, body, time.Now()))
	}
	return e.post(ctx, s.transport, p.ID, body)
}
