// Package nimbus is the cluster's master. It takes topologies, over Storm's Thrift
// service and its own, places their tasks, and moves those whose workers fail.
// It is never on the data path: while it is down, only changes have to wait.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package nimbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus/internal/code"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/storage/cluster"
	"github.com/gust-stream/gust/thrift"
	gen "github.com/gust-stream/gust/thrift/gen/cluster"
	"github.com/gust-stream/gust/thrift/gen/letters"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

const (
	tickEvery  = 100 * time.Millisecond
	sweepEvery = 10 * time.Second
	maxRequest = 16 << 20
	// Every Supervisor and worker keeps a call open.
	maxConns = 1 << 16
)

// A Nimbus is one daemon.
type Nimbus struct {
	config     Config
	server     *thrift.Server
	web        net.Listener      // web is nil if Config.HTTPAddr is empty.
	advertised string            // advertised is the address that other processes dial.
	election   *cluster.Election // election is nil if Nimbus uses the embedded store.
	embedded   cluster.Store     // embedded is nil if Nimbus uses ZooKeeper.
	blobs      *blobs
	inbox      *code.Inbox
	library    *code.Library
	lock       *flock.Flock

	// storingCode is read-locked from when code is stored until a record names it, so
	// that a sweep cannot delete it in between. It is taken before mu.
	storingCode sync.RWMutex

	mu                   sync.Mutex
	term                 atomic.Pointer[term]  // term is nil on a standby.
	diskFull             atomic.Pointer[error] // diskFull is set while a full disk keeps Nimbus from leading.
	supervisors, workers waiters
}

// New binds the port, and opens the cluster's state unless that is in ZooKeeper.
// Run must follow, to free them.
func New(config Config) (*Nimbus, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	n := &Nimbus{config: config.withDefaults(), lock: flock.New(filepath.Join(config.Dir, "lock")), supervisors: waiters{}, workers: waiters{}}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	if locked, err := n.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("another Nimbus is using the folder %s", config.Dir))
	}
	listener, err := n.listen()
	if err == nil {
		if err = n.listenHTTP(); err == nil {
			err = n.open()
		}
		if err != nil {
			_ = listener.Close()
			if n.web != nil {
				_ = n.web.Close()
			}
		}
	}
	if err != nil {
		return nil, errors.Join(err, n.lock.Unlock())
	}
	n.server = thrift.NewServer(listener,
		thrift.ServerConfig{MaxRequest: maxRequest, MaxConns: maxConns, Security: config.Security, Roles: roles(), Serves: n.serves, Log: n.config.Log},
		storm.NewNimbusProcessor(stormService{n}), storm.NewBlobsProcessor(blobService{n}),
		gen.NewMembersProcessor(memberService{n}), gen.NewOperatorsProcessor(operatorService{n}), gen.NewCheckpointsProcessor(operatorService{n}),
		letters.NewDeadLettersProcessor(operatorService{n}))
	return n, nil
}

func (n *Nimbus) listen() (net.Listener, error) {
	listener, err := thrift.Listen(n.config.Addr)
	if err != nil {
		return nil, fmt.Errorf("starting Nimbus: %w (the settings nimbus.bind and nimbus.thrift.port move this port)", err)
	}
	addr, host := listener.Addr().(*net.TCPAddr), n.config.Host
	if host == "" && addr.IP.IsUnspecified() {
		host, _ = os.Hostname() // If there is no name, the address is used.
	}
	n.advertised = net.JoinHostPort(cmp.Or(host, addr.IP.String()), strconv.Itoa(addr.Port))
	return n.config.Security.Listen(listener, security.Anyone)
}

func (n *Nimbus) open() (err error) {
	c, ctx := n.config, context.Background()
	if n.blobs, err = openBlobs(ctx, c.Store); err != nil {
		return fmt.Errorf("the blob store: %w", err)
	}
	n.blobs.store = leadersStore{n.blobs.store, n}
	if c.Settings[core.CheckpointStore] != nil {
		c.Log.Warn("Nimbus ignores " + core.CheckpointStore + ", since each topology needs a store of its own: set blobstore.dir")
	}
	n.library = code.NewLibrary(n.blobs.store)
	if n.inbox, err = code.OpenInbox(filepath.Join(c.Dir, "inbox"), c.MaxUpload); err != nil {
		return err
	}
	if z := c.ZooKeeper; len(z.Servers) > 0 {
		n.election = &cluster.Election{Servers: z.Servers, Root: path.Join("/", z.Root, "gust"), Timeout: z.Timeout, Auth: z.Auth, Name: n.advertised, Log: c.Log}
		if z.TLS != nil {
			n.election.TLS = z.TLS.load
		}
		return nil
	}
	if n.embedded, err = cluster.Open(n.embeddedDir()); err != nil {
		return err
	}
	if err := n.begin(ctx, n.embedded, 0); err != nil {
		return errors.Join(err, n.embedded.Close())
	}
	return nil
}

// Addr returns the bound address, as host:port.
func (n *Nimbus) Addr() string { return n.server.Addr().String() }

// Run serves until ctx ends. With the embedded store it also ends if that cannot
// be written, unless the cause is a full disk; with ZooKeeper it stands by instead.
func (n *Nimbus) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return n.govern(ctx) })
	group.Go(func() error { return n.server.Run(ctx) })
	group.Go(func() error { return n.serveHTTP(ctx) })
	err := group.Wait()
	n.library.Close()
	return errors.Join(err, n.lock.Unlock())
}
