package alerts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/live/retry"
	"github.com/gust-stream/gust/core/connectors/kafka"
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

// A sender serves one address, so that a slow or dead one delays no other.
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
		err := guard(func() (err error) {
			retryAfter, err = s.try(ctx, p)
			return err
		})
		if err != nil && ctx.Err() != nil {
			return
		}
		s.settle(p, err)
		if _, final := errors.AsType[finalError](err); err == nil || final || errors.Is(err, errGone) {
			waits.Reset()
		} else {
			retry.Sleep(ctx, max(waits.NextBackOff(), retryAfter))
		}
	}
}

// try sends an alert once. After a failure, it also returns how long the receiver asked us to wait.
func (s *sender) try(ctx context.Context, p pending) (retryAfter time.Duration, err error) {
	m, err := s.compose(ctx, p)
	if err != nil {
		return 0, err
	}
	// This covers the alert's id, and the posts that the message was made from.
	if err := s.commits.await(ctx); err != nil {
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

// compose finds an alert's story or tag again, in the hour in which it broke out.
func (s *sender) compose(ctx context.Context, p pending) (*message, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r := bolts.Reader{Context: ctx, Querier: s.querier}
	lists := s.rules.lists(s.service.Config.Stories)
	i := slices.IndexFunc(lists, func(l list) bool { return l.key() == p.List })
	if i < 0 {
		return nil, finalError{errors.New("its rule is no longer given")}
	}
	all, err := lists[i].read(s.service, r, p.At)
	if err != nil {
		return nil, fmt.Errorf("reading its list: %w", err)
	}
	found := p.Subject.find(all)
	if found == nil || !s.rules.sustained(found) {
		return nil, errGone
	}
	if found.kind == kindTag {
		if found.sample, err = s.typicalPost(r, found); err != nil {
			return nil, fmt.Errorf("reading its sample: %w", err)
		}
	}
	m := newMessage(p, found, s.link)
	m.Generated = s.service.About.Generated
	return m, nil
}

func (s *sender) typicalPost(r bolts.Reader, tag *sighting) (*api.Post, error) {
	request := api.Request{N: new(100), By: "rising", At: tag.to.Format(time.RFC3339), Segment: tag.segment, Search: tag.name, Details: true}
	answer, err := s.service.Trending(r, request)
	if i := slices.IndexFunc(answer.Topics, func(t api.Topic) bool { return t.Topic == tag.name }); i >= 0 {
		return answer.Topics[i].Typical, err
	}
	return nil, err
}
