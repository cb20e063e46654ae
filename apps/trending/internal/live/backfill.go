package live

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/internal/retry"
)

const (
	// margin is how far before a break the pages are read. Statuses do not arrive
	// in the order of their ids: a fetched one has an id from when it was written,
	// and any may wait in the server's queues.
	margin    = 5 * time.Minute
	pageSize  = 40 // pageSize is the largest page that Mastodon gives.
	maxPages  = 500
	pageBytes = 16 << 20
	pageTries = 8
	// subscribeDelay gives the server time to subscribe, which it does after it has answered. A status that
	// came between the first page and the subscription would be lost.
	subscribeDelay = 300 * time.Millisecond
)

// A hole is the period that a stream missed while it was disconnected. Its pages are read from the newest
// down, since the newest posts matter most if the limit of pages is reached.
type hole struct {
	From, To time.Time
	Anchor   status `json:",omitzero"` // Anchor is the newest status before the hole, if there was one.
	Reached  status `json:",omitzero"` // Reached is the oldest status of the pages read so far.
	Pages    int
}

// passed reports whether a status is older than the break.
func (h *hole) passed(s status) bool {
	if h.Anchor.ID == "" {
		return s.ID != "" && s.Time.Before(h.From)
	}
	return s.ID != "" && compareIDs(s.ID, h.Anchor.ID) <= 0
}

// fillHoles runs beside the stream, which must be read while pages wait for a rate limit.
func (m *mastodon) fillHoles(ctx context.Context) {
	for {
		select {
		case <-m.holes:
		case <-ctx.Done():
			return
		}
		for h := m.nextHole(); h != (hole{}) && retry.Sleep(ctx, subscribeDelay); h = m.nextHole() {
			cause := m.fill(ctx, &h)
			if ctx.Err() != nil {
				return
			}
			m.update(func(p *progress) {
				p.Mastodon.Filling = hole{}
				if cause == "" || h.passed(h.Reached) {
					m.log.Info("filled a break from the timeline", "from", h.From, "to", h.To, "pages", h.Pages)
					return
				}
				to := h.To
				if h.Reached.Time.After(h.From) && h.Reached.Time.Before(to) {
					to = h.Reached.Time
				}
				m.addGap(p, h.From, to, "posts are missing: "+cause)
			})
		}
	}
}

func (m *mastodon) nextHole() (h hole) {
	m.update(func(p *progress) {
		t := &p.Mastodon
		if t.Filling == (hole{}) {
			t.Filling, t.Waiting = t.Waiting, hole{}
		}
		h = t.Filling
	})
	return h
}

// fill reads a hole's pages. It returns why it stopped before the end of the margin, or "". It sends no
// since_id, because a truncated timeline would then look complete.
func (m *mastodon) fill(ctx context.Context, h *hole) (cause string) {
	oldest := cmp.Or(h.Anchor.Time, m.position().Start).Add(-margin)
	for h.Pages < maxPages {
		page, wait, err := m.fetchPage(ctx, h.Reached.ID)
		switch {
		case err != nil:
			return "the timeline cannot be read: " + m.client.explain(err)
		case len(page) == 0 && h.Anchor.ID == "": // Nothing shows that the timeline ever had older statuses.
			return ""
		case len(page) == 0:
			return "the timeline does not go back that far"
		}
		before, done := h.Reached.ID, true
		for _, object := range page {
			s := statusOf(object.Raw)
			if s.ID != "" && (h.Reached.ID == "" || compareIDs(s.ID, h.Reached.ID) < 0) {
				h.Reached = s
			}
			done = h.passed(s) && s.Time.Before(oldest)
			if !done {
				m.handle(message{text: object.Raw, tooLong: len(object.Raw) > file.MaxRowSize}, object.Raw, true)
			}
		}
		h.Pages++
		m.update(func(p *progress) { p.Mastodon.Filling = *h })
		if h.Reached.ID == before {
			return "the timeline repeats its page"
		}
		if done || !retry.Sleep(ctx, wait) {
			return ""
		}
	}
	return fmt.Sprintf("the break is longer than the limit of %d pages", maxPages)
}

// fetchPage returns the statuses below an id, and the pause that the rate limit needs after that.
func (m *mastodon) fetchPage(ctx context.Context, below string) (page []gjson.Result, wait time.Duration, err error) {
	pauses := newBackOff()
	for failures := 0; ; {
		page, wait, err = m.tryPage(ctx, below)
		if err == nil {
			return page, wait, nil
		}
		failed := failureOf(err)
		if failed.limited {
			m.log.Info("waiting for the timeline's rate limit", "wait", failed.wait)
		} else {
			failures++
		}
		if failed.permanent || failures == pageTries || !retry.Sleep(ctx, failed.wait+pauses.NextBackOff()) {
			return nil, 0, err
		}
	}
}

func (m *mastodon) tryPage(ctx context.Context, below string) ([]gjson.Result, time.Duration, error) {
	u := m.address.timeline
	query := u.Query()
	query.Set("limit", strconv.Itoa(pageSize))
	if below != "" {
		query.Set("max_id", below)
	}
	u.RawQuery = query.Encode()
	w := newWatchdog(ctx, max(m.address.idle, defaultIdle))
	defer w.close()
	response, err := m.client.get(w.ctx, u, m.client.header())
	if err != nil {
		return nil, 0, w.timeoutOr(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, pageBytes))
	if err != nil {
		return nil, 0, w.timeoutOr(err)
	}
	page := gjson.ParseBytes(body)
	if !page.IsArray() || !gjson.Valid(page.Raw) {
		return nil, 0, permanentf("its page is not a JSON list of at most 16 MiB")
	}
	return page.Array(), retry.After(response.Header), nil
}
