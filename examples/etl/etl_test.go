//go:build integration

package etl_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/pgtest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type order struct {
	ID       int       `json:"id"`
	Status   string    `json:"status"`
	Price    float64   `json:"price"`
	Quantity int       `json:"quantity"`
	Updated  time.Time `json:"updated"`
	Customer struct {
		ID    int    `json:"id"`
		Email string `json:"email"`
	} `json:"customer"`
}

// invent returns changes to some orders, in no order of time. Each wave has orders and customers of its own, so
// no later wave fixes a loss, and no cache hides an outage.
func invent(wave int) (records []string) {
	random := rand.New(rand.NewPCG(7, uint64(wave)))
	for _, second := range random.Perm(2000) {
		o := order{
			ID: 1000*wave + random.IntN(700), Status: []string{"New", " paid", "SHIPPED", "Test"}[random.IntN(4)],
			Price: float64(random.IntN(10000)-50) / 100, Quantity: 1 + random.IntN(5), Updated: time.Unix(int64(1741000000+second), 0),
		}
		o.Customer.ID = 100*wave + random.IntN(100)
		o.Customer.Email = fmt.Sprintf("Customer%d@Example.com ", o.Customer.ID)
		records = append(records, string(must(json.Marshal(o))))
	}
	return records
}

// expected returns the table that the records should give, and how many are dead letters.
func expected(records []string, countries map[string]string) (rows []string, dead int) {
	latest := map[int]order{}
	for _, record := range records {
		var o order
		err := json.Unmarshal([]byte(record), &o)
		o.Status = strings.ToLower(strings.TrimSpace(o.Status))
		switch {
		case o.Status == "test":
		case err != nil || o.Price < 0:
			dead++
		case o.Updated.After(latest[o.ID].Updated):
			latest[o.ID] = o
		}
	}
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		o := latest[id]
		rows = append(rows, fmt.Sprintf("%d|%d|%s|%s|%s|%d|%s", id, o.Customer.ID,
			cmp.Or(strings.ToLower(strings.TrimSpace(o.Customer.Email)), "NULL"), cmp.Or(countries[fmt.Sprint(o.Customer.ID)], "NULL"),
			o.Status, int(math.Round(o.Price*100))*o.Quantity, o.Updated.UTC().Format("2006-01-02 15:04:05-07")))
	}
	return rows, dead
}

type pipeline struct {
	*clustertest.Cluster
	t         *testing.T
	db        *pgtest.Server
	broker    *kafkatest.Broker
	countries map[string]string
	records   []string
}

func start(t *testing.T) *pipeline {
	started := make(chan *kafkatest.Broker, 1)
	go func() { started <- must(kafkatest.Start()) }()
	p := &pipeline{t: t, db: pgtest.Start(t), countries: map[string]string{}}
	gust := testenv.Build(t, "cmd/gust")
	p.broker = <-started
	t.Cleanup(p.broker.Close)
	if err := p.broker.CreateTopic("orders", 4); err != nil {
		t.Fatal(err)
	}
	p.db.Query(string(must(os.ReadFile("schema.sql"))))
	for _, row := range p.db.Query("INSERT INTO customers SELECT n, 'Land ' || n % 7 FROM generate_series(100, 600) n WHERE n % 10 > 0; TABLE customers") {
		id, country, _ := strings.Cut(row, "|")
		p.countries[id] = country
	}
	p.Cluster = clustertest.Dev(t, gust)

	topic := "kafka=kafka://" + p.broker.Addr + "/orders"
	p.Gust("run", must(filepath.Abs("feed.yaml")), "--var", topic)
	p.records = strings.Split(strings.TrimSpace(string(must(os.ReadFile("orders.jsonl")))), "\n")
	p.Gust("submit", must(filepath.Abs("etl.yaml")), "--", "--var", topic, "--var", "database="+p.db.URL)
	return p
}

func (p *pipeline) produce(wave int) {
	records := invent(wave)
	if err := p.broker.Produce("orders", records...); err != nil {
		p.t.Fatal(err)
	}
	p.records = append(p.records, records...)
}

func (p *pipeline) awaitRows(when string) {
	want, _ := expected(p.records, p.countries)
	p.Await("the right rows "+when, func(context.Context) error {
		if got := p.db.Query("SELECT * FROM orders ORDER BY id"); !slices.Equal(got, want) {
			return fmt.Errorf("the table's %d rows are not the %d expected", len(got), len(want))
		}
		return nil
	})
}

func (p *pipeline) killWorker(index int) {
	workers := p.Describe("etl").Workers
	if len(workers) != 2 {
		p.t.Fatalf("the workers are %+v", workers)
	}
	if err := syscall.Kill(workers[index].PID, syscall.SIGKILL); err != nil {
		p.t.Fatal(err)
	}
	p.AwaitRunning("etl", workers[index].PID)
}

// stallWrites has a wave's first writes wait in the database, so that a fault meets them in flight.
func (p *pipeline) stallWrites(wave int) {
	p.db.Query(`CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';
		CREATE TRIGGER stall BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stall()`)
	p.produce(wave)
	p.Await("a write in flight", func(context.Context) error {
		if len(p.db.Query("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
}

// resumeWrites also ends the stalled ones, which therefore never commit.
func (p *pipeline) resumeWrites() {
	p.db.Query(`CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'`)
	p.db.Query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'gust' AND pid <> pg_backend_pid() AND backend_type = 'client backend'")
	p.db.Query("DROP TRIGGER stall ON orders")
}

func TestTheRowsAreRightAfterAWorkerKillAndADatabaseRestart(t *testing.T) {
	p := start(t)
	p.awaitRows("for the sample")
	p.checkKafkaSink(t)

	p.stallWrites(1)
	p.killWorker(0)
	p.resumeWrites()
	p.awaitRows("after a worker's kill")

	p.stallWrites(2)
	p.db.Stop()
	p.produce(3)
	p.Await("word of the outage", func(context.Context) error {
		if described := p.Gust("describe", "etl"); !strings.Contains(described, "connection refused") {
			return errors.New(described)
		}
		return nil
	})
	p.killWorker(1) // which must start again with no database
	p.db.Restart()
	p.resumeWrites()
	p.awaitRows("after the database's restart")

	_, want := expected(p.records, p.countries)
	p.Await("the dead letters", func(context.Context) error {
		dead := map[string]bool{} // at least once: some are there twice
		_ = filepath.WalkDir(p.Nimbus.Dir, func(path string, _ os.DirEntry, _ error) error {
			if filepath.Base(filepath.Dir(path)) == "dead-letters" && filepath.Ext(path) == ".jsonl" {
				for line := range strings.Lines(string(must(os.ReadFile(path)))) {
					var letter struct{ Values json.RawMessage }
					_ = json.Unmarshal([]byte(line), &letter)
					dead[string(letter.Values)] = true
				}
			}
			return nil
		})
		if len(dead) != want {
			return fmt.Errorf("there are %d, want %d", len(dead), want)
		}
		return nil
	})
}
