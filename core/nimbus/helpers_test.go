package nimbus_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/testing/simcluster"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A rig is a real Nimbus, with a client.
type rig struct {
	*testing.T
	*client.Client
	config nimbus.Config
	stop   func()
}

func start(t *testing.T, config nimbus.Config) *rig {
	t.Parallel()
	config.Dir, config.Log = t.TempDir(), slog.New(slog.DiscardHandler)
	config.Addr = testenv.FreeAddr(t)
	r := &rig{T: t, config: config, Client: client.New(security.Policy{}, config.Addr)}
	t.Cleanup(r.Close)
	r.run()
	return r
}

func (r *rig) run() {
	n, err := nimbus.New(r.config)
	r.must(err)
	r.stop = r.background(n.Run)
}

func (r *rig) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if <-ended != nil {
			r.Error("a daemon has failed")
		}
	})
	r.Cleanup(stop)
	return stop
}

// join starts a machine, and waits until it is listed.
func (r *rig) join(m simcluster.Machine) (stop func()) {
	m.Nimbus = r.Seeds()[0]
	stop = r.background(m.Run)
	r.until("the machine is listed", func() bool {
		c, err := r.List(r.Context())
		r.must(err)
		return slices.ContainsFunc(c.Supervisors, func(s protocol.SupervisorInfo) bool { return s.ID == m.ID })
	})
	return stop
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("gave up waiting until ", what)
		}
	}
}

// patience bounds a wait that the client would keep up for ever.
func (r *rig) patience() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) refused(err error, kind protocol.Refusal, want string) {
	r.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), want) {
		r.Errorf("got %v, want %s: …%s…", err, kind, want)
	}
}

func (r *rig) submit(s protocol.Submission) error {
	receipt, err := r.Submit(r.Context(), s)
	if err != nil {
		return err
	}
	return r.AwaitRunning(r.patience(), receipt, nil)
}

func (r *rig) kill(name string) {
	r.Helper()
	id, err := r.Kill(r.Context(), name, time.Hour)
	r.must(err)
	r.must(r.AwaitGone(r.patience(), name, id))
}

func (r *rig) describe(name string) protocol.Description {
	r.Helper()
	d, err := r.Describe(r.Context(), name)
	r.must(err)
	return d
}

func (r *rig) upload(data []byte) string {
	r.Helper()
	location, err := r.Upload(r.Context(), bytes.NewReader(data))
	r.must(err)
	return location
}

// zipped returns an archive of one file.
func (r *rig) zipped(header zip.FileHeader, content string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	file, err := archive.CreateHeader(&header)
	r.must(err)
	_, err = file.Write([]byte(content))
	r.must(errors.Join(err, archive.Close()))
	return out.Bytes()
}

func wordCount(name string) spec.Topology {
	words := []spec.Stream{{Name: "default", Fields: []string{"word"}}}
	return spec.Topology{Name: name, Config: spec.Config{"topology.workers": 2}, Components: []spec.Component{
		{ID: "count", Parallelism: 3, Class: "counter", Keyed: true, Inputs: []spec.Input{
			{Source: "words", Stream: "default", Grouping: spec.Grouping{Kind: spec.Fields, Fields: []string{"word"}}},
		}},
		{ID: "words", Spout: true, Parallelism: 1, Streams: words, Shell: &spec.Shell{Command: []string{"python3", "-u", "words.py"}}},
	}}
}
