package trending

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/alerts"
	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
)

// PlanKey names a setting of a submitted topology. Its workers must pass the setting's value as [Config.Plan].
const PlanKey = "trending.plan"

const planVersion = 1

// A plan is everything that the topology depends on besides its flags. It is made once, where the command is
// typed. A worker builds the topology later and on another machine, where the files, the clock and the
// environment may differ. So a worker reads none of those, and follows the plan.
type plan struct {
	Version             int
	Made                time.Time
	Input               posts.Findings
	Syntax              topics.Syntax // Syntax is empty if it is chosen post by post.
	Keywords, BlockList []byte        // Keywords and BlockList are the files' contents.
	// TokenDigest is stored instead of the token, because anyone can list a topology's settings.
	TokenDigest []byte
	Alerts      alerts.Plan `json:",omitzero"`
}

// makePlan makes the plan. It also opens the input, and records what it chose in a.choices.
func (a *App) makePlan(ctx context.Context, config *Config, syntax topics.Syntax) (p plan, err error) {
	p = plan{Version: planVersion, Syntax: syntax, TokenDigest: digest(config.Token)}
	if p.Keywords, err = readList("--keywords", config.Keywords); err != nil {
		return p, err
	}
	if p.BlockList, err = readList("--block-list", config.BlockList); err != nil {
		return p, err
	}
	if len(config.Alerts) > 0 {
		if p.Alerts, err = config.forAlerts().MakePlan(); err != nil {
			return p, err
		}
	}
	if a.input, err = posts.Open(ctx, a.sources.files, config.forInput(syntax)); err != nil {
		return p, err
	}
	p.Made, p.Input = time.Now(), a.input.Findings()
	a.choices = a.input.Describe()
	if a.sources.generated {
		a.choices = append(a.choices, "no source given: these are generated posts, not real ones")
		p.Syntax = cmp.Or(syntax, topics.Hashtag)
	}
	a.choices = append(a.choices, "syntax: "+describeSyntax(p.Syntax, a.input.Rules()))
	return p, nil
}

// describeSyntax says how tags are found, given the rules of the first posts' platforms.
func describeSyntax(given topics.Syntax, rules []topics.Syntax) string {
	if given != "" || len(rules) == 0 {
		return bolts.DescribeSyntax(given)
	}
	parts := make([]string, len(rules))
	for i, syntax := range rules {
		parts[i] = bolts.DescribeSyntax(syntax)
		if syntax != "" {
			parts[i] += ", as on the platform"
		}
	}
	return strings.Join(parts, "; ")
}

// readPlan decodes the submitted plan, and opens the input by it. A worker calls it instead of makePlan.
func (a *App) readPlan(config *Config, syntax topics.Syntax) (p plan, err error) {
	if err := json.Unmarshal([]byte(config.Plan), &p); err != nil {
		return p, fmt.Errorf("%s: %w", PlanKey, err)
	}
	if p.Version != planVersion {
		return p, fmt.Errorf("%s has version %d, and this program reads version %d: submit again", PlanKey, p.Version, planVersion)
	}
	a.input, err = posts.Reopen(a.sources.files, config.forInput(syntax), p.Input)
	return p, err
}

func digest(token string) []byte {
	if token == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func readList(flag, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := topics.ReadList(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return data, nil
}

// readLists gives the bolts the plan's keywords and block list.
func (a *App) readLists(config *Config, p *plan, c *bolts.Config) (err error) {
	if config.Keywords != "" {
		if c.Keywords, err = topics.ParseKeywords(config.Keywords, p.Keywords); err != nil {
			return fmt.Errorf("--keywords: %w", err)
		}
	}
	if config.BlockList == "" {
		return nil
	}
	extractor := topics.New(p.Syntax, c.Keywords)
	hidden, muted, err := extractor.ParseBlockList(config.BlockList, p.BlockList)
	if err != nil {
		return fmt.Errorf("--block-list: %w", err)
	}
	c.Blocked = bolts.Lists{Hidden: map[string]bool{}, Muted: map[string]bool{}}
	for _, key := range hidden {
		c.Blocked.Hidden[key] = true
	}
	for _, author := range muted {
		c.Blocked.Muted[answers.AuthorKey(author)] = true
	}
	a.choices = append(a.choices, fmt.Sprintf("block list: topics %d, authors %d", len(c.Blocked.Hidden), len(c.Blocked.Muted)))
	usual := cmp.Or(p.Syntax, p.Input.Syntax, topics.Weibo)
	if unmatchable := slices.DeleteFunc(hidden, topics.New(usual, c.Keywords).CanFind); len(unmatchable) > 0 {
		a.choices = append(a.choices, fmt.Sprintf("warning: %.60q in the block list is no %s or keyword, so it hides nothing (such lines: %d)", unmatchable[0], usual, len(unmatchable)))
	}
	return nil
}
