package workerlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/web"
)

// nimbusTimeout limits the wait for Nimbus, once a [Reader] can do without it.
const nimbusTimeout = 2 * time.Second

// A Reader reads logs from all of a cluster's Supervisors. It remembers them, so it goes on
// while Nimbus is down, and can name one that has gone. It is safe for concurrent use.
type Reader struct {
	nimbus *client.Client
	web    web.Client

	mu    sync.Mutex
	live  []protocol.SupervisorInfo // live is the last list of Supervisors that Nimbus gave.
	hosts map[string]string         // hosts has the host of each Supervisor that was ever seen, by id.
}

// NewReader returns a reader that finds the Supervisors through nimbus, and calls them with supervisors.
func NewReader(nimbus *client.Client, supervisors web.Client) *Reader {
	return &Reader{nimbus: nimbus, web: supervisors, hosts: map[string]string{}}
}

// A Cursor says how far each Supervisor's logs have been read, by Supervisor id. It has no
// addresses, because a browser sends it back and must not choose whom the console calls.
type Cursor map[string][]LogPart

// Lines are new lines of one worker's log.
type Lines struct {
	Host string
	Port int
	Text string
}

// A Batch is the result of one [Reader.Next].
type Batch struct {
	Lines []Lines
	// Missing says whose logs could not be read, and why. It is nil if the batch is complete.
	Missing error
}

// Next returns the lines that follow the cursor, and advances it. For a log that the
// cursor does not have, it returns the last lines. It fails only if it knows no Supervisor to ask.
func (r *Reader) Next(ctx context.Context, topology string, lines int, cursor Cursor) (Batch, error) {
	live, gone, err := r.supervisors(ctx, topology, cursor)
	if err != nil {
		return Batch{}, err
	}
	parts, errs := make([][]LogPart, len(live)), make([]error, len(live))
	var asking sync.WaitGroup
	for i, machine := range live {
		asking.Go(func() { parts[i], errs[i] = Read(ctx, r.web, machine.Addr, topology, lines, cursor[machine.ID]) })
	}
	asking.Wait()
	var batch Batch
	for i, machine := range live {
		if errs[i] != nil {
			gone = append(gone, fmt.Errorf("no more lines come from %s, because its Supervisor does not answer: %w", machine.Host, errs[i]))
			continue
		}
		for j, part := range parts[i] {
			batch.Lines = append(batch.Lines, Lines{machine.Host, part.Port, part.Text})
			parts[i][j].Text = ""
			cursor[machine.ID] = parts[i]
		}
	}
	batch.Missing = errors.Join(gone...)
	return batch, nil
}

// supervisors returns those to ask. It also returns an error for each one that is down and has
// logs of the topology: one that the cursor has, or that one of the topology's workers is on.
func (r *Reader) supervisors(ctx context.Context, topology string, cursor Cursor) (live []protocol.SupervisorInfo, gone []error, err error) {
	r.mu.Lock()
	live = r.live
	r.mu.Unlock()
	if live != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, nimbusTimeout)
		defer cancel()
	}
	var d protocol.Description
	switch cluster, err := r.nimbus.List(ctx); {
	case err == nil:
		live = cluster.Supervisors
		d, _ = r.nimbus.Describe(ctx, topology) // A killed topology has no description, but it has logs.
	case live == nil:
		return nil, nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.live = live
	needed := map[string]bool{}
	for id := range cursor {
		needed[id] = true
	}
	for _, w := range d.Workers {
		needed[w.Supervisor] = true
		r.hosts[w.Supervisor] = w.Host
	}
	for _, machine := range live {
		delete(needed, machine.ID)
		r.hosts[machine.ID] = machine.Host
	}
	for _, id := range slices.Sorted(maps.Keys(needed)) {
		gone = append(gone, fmt.Errorf("no more lines come from %s, because its Supervisor is down. Its logs stay on that machine", cmp.Or(r.hosts[id], id)))
	}
	return live, gone, nil
}
