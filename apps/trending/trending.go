// Package trending finds the stories in a stream of posts, and ranks its topics:
// by posts, by authors, or by how fast they are rising. docs/trending.md and
// docs/stories.md are the manual.
package trending

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/alerts"
	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/dates"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/core"
)

type (
	// A Request asks for a ranking. Its fields N, Window, At, By, Search and
	// Details are the arguments of the DRPC function "trending".
	Request = api.Request
	// An Answer is a ranking, in the form that DRPC and HTTP also return.
	Answer = api.Answer
	// A Status describes the feed: its size, its freshness and its broken rows.
	Status = api.Status
)

// An App is a trending topology, with methods to query it.
type App struct {
	topology *core.Topology
	sources  sources
	input    *posts.Input
	service  answers.Service
	alerter  *alerts.Alerter // alerter is nil without --alert.
	choices  []string
}

// New checks the configuration, looks at the first posts of each file, and
// builds the topology. Its errors name the command's flags.
func New(ctx context.Context, config Config) (*App, error) {
	a := &App{topology: core.NewTopology(cmp.Or(config.Name, "trending")).Set(core.Guarantee, core.ExactlyOnce)}
	var err error
	if a.sources, err = classifySources(&config); err != nil {
		return nil, err
	}
	c, err := config.forBolts(a.sources)
	if err != nil {
		return nil, err
	}
	var p plan
	if config.Plan == "" {
		p, err = a.makePlan(ctx, &config, c.Syntax)
	} else {
		p, err = a.readPlan(&config, c.Syntax)
	}
	if err != nil {
		return nil, err
	}
	if err := a.build(&config, c, &p); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *App) build(config *Config, c *bolts.Config, p *plan) error {
	given := c.Syntax
	c.NewParser, c.Dated, c.Syntax, c.Replay.Began = a.input.Parser, p.Input.Dated, p.Syntax, p.Made
	if err := a.readLists(config, p, c); err != nil {
		return err
	}
	if config.Retention == "" && c.Retention > 0 && !a.sources.generated {
		// Report the default, because the user did not ask for it and it also expires an earlier run's posts.
		a.choices = append(a.choices, "retention: 8d back from the newest post; --retention gives another")
	}
	config.pin(a.topology, c, given, a.sources)
	if err := a.openService(config, c); err != nil {
		return err
	}
	inputs := a.addSources(c.Serving)
	if c.Serving {
		a.addFunctions(config, p.TokenDigest, &inputs)
	}
	bolts.Add(a.topology, c, inputs)
	if err := a.addAlerts(config, p); err != nil {
		return err
	}
	if config.Once && !config.Durable && !config.Follow && len(a.sources.kafka) == 0 && a.input.Rereadable() {
		// Nobody will resume this run, and a rollback can read the files again.
		a.topology.Set(core.CheckpointInterval, time.Hour)
	}
	if !config.Cluster {
		return nil
	}
	text, err := json.Marshal(p)
	a.topology.Set(PlanKey, string(text))
	return err
}

func (a *App) openService(config *Config, c *bolts.Config) error {
	times, err := dates.New("", 0, config.TZ)
	if err != nil {
		return err
	}
	a.service = answers.Service{Config: c, MinAuthors: int64(cmp.Or(config.MinAuthors, defaultMinAuthors)), Times: times, Finder: stories.NewFinder()}
	a.service.About = Status{
		Sources: a.sources.names, Generated: a.sources.generated, Live: c.Endless || config.Replay > 0,
		SegmentFields: c.SegmentFields,
		Stories:       c.Stories, Durable: config.Durable, Replay: config.Replay, Zone: times.Zone.String(), Syntax: string(a.input.Findings().Syntax),
	}
	if config.ReplayFrom != "" {
		minute, err := a.service.ParseTime(config.ReplayFrom)
		if err != nil {
			return fmt.Errorf("--at: %w", err)
		}
		c.Replay.From = &minute
	}
	return nil
}

func (a *App) addAlerts(config *Config, p *plan) (err error) {
	if len(config.Alerts) == 0 {
		alerts.LeaveOut(a.topology)
		return nil
	}
	if a.alerter, err = alerts.New(config.forAlerts(), p.Alerts, &a.service); err != nil {
		return err
	}
	a.alerter.Add(a.topology)
	a.choices = append(a.choices, a.alerter.Choices()...)
	return nil
}

// SetDashboard gives the URL at which the dashboard is served, for the links in
// alerts. [Config.AlertLink] overrides it. Call it before the topology starts.
func (a *App) SetDashboard(url string) {
	if a.alerter != nil {
		a.alerter.SetDashboard(url)
	}
}

// Topology returns the topology to run.
func (a *App) Topology() *core.Topology { return a.topology }

// Choices describes, one line each, the platform, fields, time zone, syntax and retention that were chosen.
func (a *App) Choices() []string { return a.choices }

// Progress returns how many of the files' bytes this process has read. The
// total is zero if it is unknown.
func (a *App) Progress() (done, total int64) { return a.input.Progress() }

// Check returns the error that Rank would return for an invalid request.
func (a *App) Check(request Request) error { return a.service.Check(request) }

// Rank asks a run of the topology for a ranking.
func (a *App) Rank(ctx context.Context, run core.Querier, request Request) (Answer, error) {
	return a.service.Trending(bolts.Reader{Context: ctx, Querier: run}, request)
}

// Status asks a run of the topology about its feed.
func (a *App) Status(ctx context.Context, run core.Querier) (Status, error) {
	return a.service.Status(bolts.Reader{Context: ctx, Querier: run})
}
