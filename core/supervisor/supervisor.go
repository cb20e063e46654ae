// Package supervisor runs one machine's workers as Nimbus orders: it fetches their
// code, starts and stops their processes, restarts those that fail, and keeps
// their logs.
//
// This package is Gust's own machinery, and is not for authors of topologies.
//
// Workers depend on it for nothing once they run. All that it knows is in its
// folder, so it can be killed at any moment, and the next one adopts them.
package supervisor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/slotdir"
)

const slotsName = "slots"

// A Supervisor keeps the workers of one machine.
type Supervisor struct {
	config   Config
	id       string
	lock     *flock.Flock
	listener net.Listener
	nimbus   *client.Client
	code     *codeCache
	store    storeGuard
	logs     logs
	keepers  []*keeper
	// If Config.Tied is set, workers inherit the pipe tie, and exit when it closes. Nobody writes to tieEnd.
	tie, tieEnd *os.File

	news, housework chan struct{} // news wakes the heartbeat, and housework wakes housekeep.
	background      sync.WaitGroup
	lastBeat        atomic.Pointer[error] // lastBeat is the outcome of the last heartbeat.
	restarts        atomic.Int64
	javaProblem     atomic.Pointer[string] // javaProblem is empty if Java components can run here.

	mu     sync.Mutex
	orders *protocol.Orders // orders is nil until Nimbus has answered.
}

// New locks the Supervisor's folder, binds its port and adopts the workers that
// it finds. Call [Supervisor.Run], which releases them all.
func New(c Config) (_ *Supervisor, err error) {
	c.Log = cmp.Or(c.Log, slog.Default())
	if c.Dir, err = filepath.Abs(c.Dir); err != nil { // Workers run in another directory.
		return nil, err
	}
	if c.LogDir, err = filepath.Abs(cmp.Or(c.LogDir, c.Dir)); err != nil {
		return nil, err
	}
	s := &Supervisor{
		config: c, lock: flock.New(filepath.Join(c.Dir, "lock")), nimbus: client.New(c.Security, c.Seeds...),
		logs: logs{filepath.Join(c.LogDir, "workers"), c.LogBytes}, store: storeGuard{dir: slotdir.Dir(c.Dir)},
		news: make(chan struct{}, 1), housework: make(chan struct{}, 1),
	}
	s.code = &codeCache{dir: filepath.Join(c.Dir, "code"), download: s.nimbus.Download}
	for _, step := range []func() error{s.claim, s.identify, s.code.reset, s.listen, s.adopt} {
		if err := step(); err != nil {
			s.release()
			return nil, fmt.Errorf("starting the Supervisor: %w", err)
		}
	}
	if config.Loopback(c.Bind) && (!config.Loopback(c.Host) || !config.Loopback(c.Seeds[0])) {
		c.Log.Warn("workers listen on loopback, where those of other machines cannot reach them: set supervisor.bind", "bind", c.Bind)
	}
	return s, nil
}

func (s *Supervisor) claim() error {
	if err := os.MkdirAll(s.config.Dir, 0o700); err != nil {
		return err
	}
	locked, err := s.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another one is using the folder %s", s.config.Dir)
	}
	return err
}

func (s *Supervisor) identify() error {
	path := filepath.Join(s.config.Dir, "id")
	text, _ := os.ReadFile(path)
	s.id = string(text)
	if s.id != "" {
		return nil
	}
	s.id = strings.ToLower(rand.Text()[:12])
	return os.WriteFile(path, []byte(s.id), 0o600)
}

func (s *Supervisor) listen() (err error) {
	if s.listener, err = net.Listen("tcp", hostPort(s.config.Bind, s.config.LogPort)); err != nil {
		return fmt.Errorf("%w (the settings supervisor.bind and logviewer.port move this port)", err)
	}
	// Workers bind the same host, so a policy that refuses this port would refuse theirs too.
	if s.listener, err = s.config.Security.ListenHTTP(s.listener); err == nil && s.config.Tied {
		s.tie, s.tieEnd, err = os.Pipe()
	}
	return err
}

// adopt also takes over slots that are no longer configured, to empty them.
func (s *Supervisor) adopt() error {
	ports := slices.Clone(s.config.Ports)
	old, _ := os.ReadDir(filepath.Join(s.config.Dir, slotsName))
	for _, entry := range old {
		if port, err := strconv.Atoi(entry.Name()); err == nil && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	for _, port := range ports {
		k, err := newKeeper(s, port)
		if err != nil {
			return err
		}
		s.keepers = append(s.keepers, k)
	}
	return nil
}

func (s *Supervisor) release() {
	if s.listener != nil {
		_ = s.listener.Close()
	}
	_ = s.tie.Close()
	_ = s.tieEnd.Close()
	s.nimbus.Close()
	_ = s.lock.Unlock()
}

// ID returns the name that Nimbus knows this Supervisor by.
func (s *Supervisor) ID() string { return s.id }

// Addr returns where others reach the workers' logs. See [ReadLogs].
func (s *Supervisor) Addr() string {
	return hostPort(s.config.Host, s.listener.Addr().(*net.TCPAddr).Port)
}

// Run serves until ctx ends, or Nimbus turns out to speak another protocol. Call it once.
func (s *Supervisor) Run(ctx context.Context) error {
	defer s.release()
	defer s.background.Wait()
	group, ctx := errgroup.WithContext(ctx)
	s.probeJava() // This must come before the first heartbeat, or Nimbus might refuse a topology that can run.
	group.Go(func() error { s.awaitJava(ctx); return nil })
	group.Go(func() error {
		return s.nimbus.Supervise(ctx, client.Member[protocol.SupervisorReport, protocol.Orders]{
			Report: s.report, Changed: s.news, Apply: s.apply, Outcome: s.noteBeat, Log: s.config.Log,
		})
	})
	group.Go(func() error {
		server := web.NewServer(s.handler(), s.config.Host)
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error { s.housekeep(ctx); return nil })
	return group.Wait()
}
