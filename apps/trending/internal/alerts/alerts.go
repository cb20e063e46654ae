// Package alerts tells webhooks and Kafka topics when a story or a tag breaks
// out. docs/alerts.md is the manual.
//
// It is one spout task that emits nothing. Being a spout gives it a place in every
// checkpoint, and no tuple or barrier ever waits for it. It works on its own goroutines:
//
//	watcher ─▶ memory and outbox (checkpointed) ─▶ one sender for each address
//
// The state holds hashes and times, and no text, so an erased post leaves nothing
// here. A sender reads the title, the counts and the sample again for each try.
package alerts

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/core"
)

const (
	component   = "alerts"
	statusQuery = "status"

	maxAddresses = 20
	maxRules     = 50
	defaultPace  = 2 * time.Second
)

// Config holds the flags.
type Config struct {
	Addresses, Rules []string
	Template, Link   string
	// Cluster says that the task runs in another process than the command, with its own environment.
	Cluster bool
	// Pace is the shortest pause between two checks. The waits between sends are multiples of it. It is 2 s if zero.
	Pace time.Duration
}

// A Plan is what is read where the command is typed. It is stored in a setting that anyone can list, so it
// holds no secret.
type Plan struct {
	Templates map[string]string // Templates holds the contents of the template files, by path.
	Signed    bool              // Signed says that $GUST_ALERT_SECRET was set.
}

// MakePlan reads the template files.
func (c Config) MakePlan() (p Plan, err error) {
	addresses, err := c.parseAddresses()
	if err != nil {
		return p, err
	}
	p = Plan{Templates: map[string]string{}, Signed: os.Getenv(secretVariable) != ""}
	for _, a := range addresses {
		if _, builtIn := services[a.templateName]; builtIn || a.templateName == "" {
			continue
		}
		if p.Templates[a.templateName], err = readTemplate(a.templateName); err != nil {
			return p, err
		}
	}
	return p, nil
}

func (c Config) parseAddresses() ([]address, error) {
	if len(c.Addresses) > maxAddresses {
		return nil, fmt.Errorf("--alert: give at most %d addresses", maxAddresses)
	}
	addresses := make([]address, len(c.Addresses))
	for i, text := range c.Addresses {
		a := &addresses[i]
		a.number, a.templateName = i+1, c.Template
		if err := a.parse(text); err != nil {
			return nil, a.wrap(err)
		}
		if c.Cluster && a.url != nil && !isLoopback(a.url) {
			return nil, a.wrap(errListed)
		}
	}
	return addresses, nil
}

// An Alerter is the alerts of one topology.
type Alerter struct {
	config    Config
	service   *answers.Service
	addresses []address
	templates map[string]template // templates holds the templates from files, by path.
	rules     rules
	link      string
	// randomSecret signs for the addresses that have no secret. It is empty if $GUST_ALERT_SECRET is set.
	randomSecret string
	choices      []string
}

// New returns an Alerter after checking the flags. Its errors name the flags, and never quote an address.
func New(c Config, p Plan, service *answers.Service) (a *Alerter, err error) {
	c.Pace = cmp.Or(c.Pace, defaultPace)
	a = &Alerter{config: c, service: service, templates: map[string]template{}}
	if a.addresses, err = c.parseAddresses(); err != nil {
		return nil, err
	}
	if a.rules, err = parseRules(c.Rules, service); err != nil {
		return nil, err
	}
	if err := checkLink(c.Link); err != nil {
		return nil, err
	}
	for path, text := range p.Templates {
		if a.templates[path], err = parseTemplate(text); err != nil {
			return nil, fmt.Errorf("the alert template %s: %w", path, err)
		}
	}
	if !p.Signed {
		key := make([]byte, 24)
		_, _ = rand.Read(key) // Read never fails.
		a.randomSecret = secretPrefix + base64.StdEncoding.EncodeToString(key)
	}
	return a, a.describe()
}

func checkLink(link string) error {
	if link == "" {
		return nil
	}
	u, err := url.Parse(link)
	if err != nil || !isWeb(u) || u.User != nil || u.Fragment != "" || len(u.String()) > maxLinkBase {
		return fmt.Errorf("--alert-link must be the dashboard's http:// or https:// URL, of up to %d bytes, with no password and no #", maxLinkBase)
	}
	return nil
}

// describe records the choices. In a local run it also checks what the addresses take from the environment.
func (a *Alerter) describe() error {
	note := func(format string, args ...any) { a.choices = append(a.choices, fmt.Sprintf(format, args...)) }
	if a.config.Cluster {
		for _, address := range a.addresses {
			note("alerts: to %s", address.name())
		}
	} else {
		endpoints, err := a.resolve()
		if err != nil {
			return err
		}
		for _, e := range endpoints {
			note("alerts: to %s, with the template %s", e.name, e.templateName)
		}
	}
	for _, r := range a.rules {
		note("alert rule: %s", r)
	}
	unsigned, exposed := false, false
	for _, address := range a.addresses {
		unsigned = unsigned || a.randomSecret != "" && address.secretVariable == ""
		exposed = exposed || address.url != nil
	}
	switch {
	case unsigned && a.config.Cluster:
		note("warning: $%s is not set, so no receiver can verify the alerts' signatures", secretVariable)
	case unsigned:
		note("secret that signs this run's alerts, since $%s is not set: %s", secretVariable, a.randomSecret)
	}
	if exposed && a.config.Cluster {
		note("warning: a cluster lists a topology's arguments; to keep a webhook's URL out of them, use --alert env:NAME")
	}
	if !a.service.Config.Endless {
		note("warning: no alert will be sent, because finished files and replays are old history; use --follow or a live source")
	}
	return nil
}

// resolve reads the addresses' variables in this process.
func (a *Alerter) resolve() ([]*endpoint, error) {
	var endpoints []*endpoint
	numbers := map[uint64]int{}
	for _, address := range a.addresses {
		e, err := address.resolve(a.templates, a.randomSecret)
		if err == nil && numbers[e.key] > 0 {
			err = fmt.Errorf("it is the same as address %d", numbers[e.key])
		}
		if err != nil {
			return nil, address.wrap(err)
		}
		endpoints = append(endpoints, e)
		numbers[e.key] = address.number
	}
	return endpoints, nil
}

// Choices says, one line each, where alerts go and for what.
func (a *Alerter) Choices() []string { return a.choices }

// SetDashboard sets the base URL of links, unless --alert-link has set it. Call it before the topology starts.
func (a *Alerter) SetDashboard(root string) { a.link = cmp.Or(a.config.Link, root) }

// Add adds the component to a topology, and its counts to the service's status.
func (a *Alerter) Add(t *core.Topology) {
	// By default, links point to where "gust ui" serves the dashboard.
	a.SetDashboard("http://127.0.0.1:8080/apps/" + url.PathEscape(t.Name()) + "/")
	t.Spout(component, core.SpoutSpec{Publishes: true, Open: a.open})
	a.service.Reporters = append(a.service.Reporters, report)
}

// LeaveOut lets a run without alerts drop what an earlier one has saved, so that no stale alert is sent later.
func LeaveOut(t *core.Topology) { t.Drop(component) }

func report(r bolts.Reader, status *api.Status) error {
	tasks, err := core.Ask[api.Alerts](r.Context, r.Querier, core.Query{Component: component, Name: statusQuery})
	if err == nil {
		status.Alerts = &tasks[0]
	}
	return err
}

// recoverPanic runs a step that reads answers, and turns a panic into an error. The panic would otherwise end
// the process.
func recoverPanic(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return step()
}
