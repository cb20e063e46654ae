package trending

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/live"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/internal/feed"
)

// sources is a Config's Sources, by kind.
type sources struct {
	files     []string
	kafka     []kafka.Address
	live      []live.Address
	generated bool
	following bool // following is true if the files are followed as they grow.

	// names are the sources as they may be shown, without passwords.
	names []string
	// endless is true if at least one source never ends by itself.
	endless bool
}

func classifySources(c *Config) (sources, error) {
	s := sources{generated: len(c.Sources) == 0 && !c.AcceptPosts, following: c.Follow, names: []string{}}
	for _, name := range c.Sources {
		var err error
		switch {
		case strings.HasPrefix(strings.ToLower(name), "kafka:"):
			err = s.addKafka(name)
		case live.IsURL(name):
			err = s.addLive(c, name)
		default:
			s.files = append(s.files, name)
			s.names = append(s.names, name)
		}
		if err != nil {
			return s, err
		}
	}
	if c.Follow && len(s.files) == 0 && len(s.live) > 0 {
		return s, errors.New("--follow is for files: a URL is followed without it")
	}
	s.endless = s.generated || len(s.kafka) > 0 || len(s.live) > 0 || slices.Contains(s.files, "-")
	return s, nil
}

func (s *sources) addKafka(name string) error {
	address, err := kafka.Parse(name)
	if err != nil {
		return err
	}
	if slices.Contains(s.names, address.String()) {
		return fmt.Errorf("%s is named twice", address)
	}
	s.kafka = append(s.kafka, address)
	s.names = append(s.names, address.String())
	return nil
}

func (s *sources) addLive(c *Config, name string) error {
	address, err := live.Parse(name)
	switch {
	case err != nil:
		return err
	case c.Replay > 0:
		return fmt.Errorf("--replay plays finished files: download %s, and name the file", address)
	case c.Once && address.Endless():
		return fmt.Errorf("%s never ends: leave out --once, and ask with gust call or the dashboard", address)
	case c.Cluster && !address.Listable():
		return fmt.Errorf("%s has a secret that the cluster would list: put it in a variable, and end the URL with #token-env=VARIABLE", address)
	}
	for _, other := range s.live {
		if other.ID() == address.ID() {
			return fmt.Errorf("%s is named twice: if the two are different feeds, end one URL with #id=NAME", address)
		}
		if a, b := address.DefaultTokenHost(), other.DefaultTokenHost(); a != "" && b != "" && a != b {
			return fmt.Errorf("%s and %s would both get $%s: end one URL with #token-env=VARIABLE", b, a, live.TokenVariable)
		}
	}
	s.live = append(s.live, address)
	s.names = append(s.names, address.String())
	return nil
}

// addSources adds a spout for each source.
func (a *App) addSources(serving bool) (in bolts.Inputs) {
	s, t := a.sources, a.topology
	a.service.Reading = func() bool {
		done, total := a.Progress()
		return 0 < done && done < total
	}
	switch {
	case s.generated:
		in.Rows = "generated"
		t.Spout(in.Rows, generatedSpout(serving))
	case len(s.files) > 0:
		in.Rows = filesSpout
		t.Spout(in.Rows, withProgress(a.input.Spout(), a.Progress))
		if !s.following {
			a.service.Reporters = append(a.service.Reporters, reportReading)
		}
	}
	for _, address := range s.kafka {
		// The spout is named after its topic, so that it keeps its saved offsets if the sources are reordered.
		id := "kafka-" + address.Topics()[0]
		for slices.Contains(in.Kafka, id) {
			id += "-2"
		}
		if !serving {
			address = address.Bounded()
		}
		t.Spout(id, kafka.Spout(address))
		in.Kafka = append(in.Kafka, id)
	}
	for _, address := range s.live {
		t.Spout(address.ID(), live.Spout(address, !serving))
		in.Live = append(in.Live, address.ID())
		a.service.Reporters = append(a.service.Reporters, func(r bolts.Reader, status *api.Status) error {
			feed, err := live.Ask(r.Context, r.Querier, address)
			status.Feeds = append(status.Feeds, feed)
			return err
		})
	}
	return in
}

const (
	filesSpout    = "files"
	progressQuery = "progress"
)

// withProgress adds a query to the files' spout that reports how far it has read. On a cluster, only the
// spout's own process knows that. The query answers with zeros after the spout has ended.
func withProgress(spec core.SpoutSpec, progress func() (done, total int64)) core.SpoutSpec {
	open := spec.Open
	spec.Open = func(t *core.Task) (core.Spout, error) {
		spout, err := open(t)
		index, _ := t.Index()
		next, reading := spout.Next, index == 0
		spout.Next = func() error {
			err := next()
			if err != nil && errors.Is(err, io.EOF) {
				reading = false
			}
			return err
		}
		core.Serve(t, progressQuery, func(struct{}) (p api.Progress, _ error) {
			if reading {
				p.Done, p.Total = progress()
			}
			return p, nil
		})
		return spout, err
	}
	return spec
}

func reportReading(r bolts.Reader, status *api.Status) error {
	tasks, err := core.Ask[api.Progress](r.Context, r.Querier, core.Query{Component: filesSpout, Name: progressQuery})
	if err == nil && tasks[0].Total > 0 {
		status.Reading = &tasks[0]
	}
	return err
}

// generatedHistory is how far back the generated feed starts.
const generatedHistory = 24 * time.Hour

// generatedSpout emits the generated feed up to the time of its first start,
// and then, if live, each post when its time comes.
func generatedSpout(live bool) core.SpoutSpec {
	return core.SpoutSpec{
		Streams: []core.Stream{core.StreamOf[file.Row](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			// A rebalance can add tasks. The feed is one sequence, so only the first task emits it.
			if index, _ := t.Index(); index > 0 {
				return core.Spout{Next: func() error { return io.EOF }}, nil
			}
			state := generatedState{Start: time.Now().Add(-generatedHistory).Truncate(time.Minute)}
			if saved, found := t.Restored()[generatedStateName]; found {
				if err := json.Unmarshal(saved, &state); err != nil {
					return core.Spout{}, core.Fatal(err)
				}
			}
			g := &generator{
				live: live, start: state.Start, out: core.Output[file.Row](t, core.DefaultStream),
				reader: feed.New(feed.Config{Seed: 1, Start: state.Start, Stories: true}).Read(state.Position), timer: time.AfterFunc(0, t.Wake),
			}
			return core.Spout{Next: g.next, Save: g.save, Close: func() error { g.timer.Stop(); return nil }}, nil
		},
	}
}

const generatedStateName = "place"

type generatedState struct {
	Start    time.Time
	Position feed.Position
}

type generator struct {
	live   bool
	start  time.Time
	reader *feed.Reader
	timer  *time.Timer
	out    *core.Out[file.Row]
	line   []byte
}

func (g *generator) next() error {
	due := g.reader.Peek()
	if !g.live && due.Sub(g.start) >= generatedHistory {
		return io.EOF
	}
	if wait := time.Until(due); wait > 0 {
		g.timer.Reset(wait)
		return core.ErrIdle
	}
	g.line = g.reader.Next().AppendJSON(g.line[:0])
	g.out.Emit(file.Row{Source: "generated", Text: string(g.line)})
	return nil
}

func (g *generator) save(uint64) (map[string][]byte, error) {
	saved, err := json.Marshal(generatedState{g.start, g.reader.Position()})
	return map[string][]byte{generatedStateName: saved}, err
}
