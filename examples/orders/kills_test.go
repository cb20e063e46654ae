//go:build integration

package main_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
)

const kills = 20

func TestGoOnACluster(t *testing.T) {
	t.Parallel()
	runThroughFaults(t, newGoJob(t))
}

func TestYAMLInALocalRun(t *testing.T) {
	t.Parallel()
	rows := runThroughFaults(t, newYAMLJob(t))

	// The new aggregate counts from the upgrade on.
	counts := map[string]int{}
	for _, r := range rows {
		if r.upgraded() {
			counts[r.Customer]++
		}
		if r.Rows != counts[r.Customer] {
			t.Fatalf("got %s, want rows to be %d", r.Value, counts[r.Customer])
		}
	}
}

// A trial is a job with its input, its output and its service.
type trial struct {
	t       *testing.T
	job     job
	shop    *shop
	topics  *topics
	service *service
	kills   []kill
}

// A kill records how far the input and the output had come.
type kill struct {
	minutes int
	ends    [partitions]int64
}

// runThroughFaults kills the job and the broker and upgrades the job, while input comes.
// It checks the ledger, and returns its rows.
func runThroughFaults(t *testing.T, j job) []row {
	tr := &trial{t: t, job: j, shop: newShop(19), topics: startTopics(t), service: startService(t)}
	tr.topics.send(tr.shop.next(70))
	j.start("kafka://"+tr.topics.Addr, tr.service.URL)
	// From the first unpaid order on, watermarks move, so the kills also meet the join's timers.
	tr.topics.await(t, "an unpaid order", anyRow(t, func(r row) bool { return r.Payment == 0 }))
	tr.killOften(kills / 2)
	tr.catchUp()
	tr.feedUntil("a write before the upgrade", tr.topics.written)
	j.upgrade()
	tr.killOften(kills / 2)
	tr.catchUp() // A run that is still starting would end if it found no broker.
	tr.feedUntil("a write before the broker's kill", tr.topics.written)
	tr.topics.crash()
	tr.catchUp()

	tr.topics.send(tr.shop.closing())
	want := tr.shop.ledger()
	tr.topics.await(t, "all rows", func(records []*sarama.ConsumerMessage) bool { return len(records) >= len(want) })
	if letters := j.stop(); letters != tr.shop.malformed {
		t.Errorf("got %d dead letters, want %d", letters, tr.shop.malformed)
	}
	rows := decode(t, tr.topics.readToEnd(t))
	checkLedger(t, rows, want)
	checkVersions(t, rows)
	tr.checkFaults(rows, want)
	return rows
}

// killOften kills the job at three kinds of moment in turn: when it has written into a transaction,
// when a transaction has committed, and while it replays its input after the last kill.
func (tr *trial) killOften(times int) {
	for i := range times {
		tr.feedUntil("a lookup", tr.service.called)
		switch i % 3 {
		case 0:
			tr.feedUntil("a write", tr.topics.written)
		case 1:
			tr.feedUntil("a commit", tr.topics.committed)
		}
		tr.kill()
		tr.job.restart()
	}
}

// kill pauses the service and sends more input first. So the job has work in flight, however fast it is.
func (tr *trial) kill() {
	tr.service.mu.Lock()
	defer tr.service.mu.Unlock()
	tr.topics.send(tr.shop.next(3))
	tr.job.kill()
	tr.kills = append(tr.kills, kill{tr.shop.minute, tr.topics.ledgerEnds()})
}

// catchUp returns when the ledger has a row of a new order, which no earlier process can have written.
func (tr *trial) catchUp() {
	earlier := len(tr.shop.orders)
	tr.topics.send(tr.shop.next(20))
	tr.topics.await(tr.t, "a new order", anyRow(tr.t, func(r row) bool { return r.Order > earlier }))
}

// feedUntil sends input at a steady rate until the job gives a sign of work.
func (tr *trial) feedUntil(what string, sign signal) {
	tr.t.Helper()
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	sign, deadline := sign.next(), time.After(waitLimit)
	for {
		tr.topics.send(tr.shop.next(1))
		select {
		case <-sign:
			return
		case <-deadline:
			tr.t.Fatalf("waiting for %s after %d kills", what, len(tr.kills))
		case <-pace.C:
		}
	}
}

// checkFaults checks that the trial was as hard as it claims to be.
func (tr *trial) checkFaults(rows []row, want map[entry]int) {
	var inFlight []int
	for i, k := range tr.kills {
		// A row was in flight if Kafka had its order and its payment before the kill, and got the row after it.
		n := 0
		for _, r := range rows {
			if want[r.entry] < k.minutes && r.Offset >= k.ends[r.Partition] {
				n++
			}
		}
		if n == 0 {
			tr.t.Errorf("kill %d found no row in flight", i+1)
		}
		inFlight = append(inFlight, n)
	}
	s := tr.service
	s.Close() // Its counts are now final.
	if s.failed*50 < s.calls || s.hung == 0 {
		tr.t.Errorf("of %d lookups, %d failed and %d hung, want 2%% and some", s.calls, s.failed, s.hung)
	}
	tr.t.Logf("%d rows, and about %d in aborted transactions", len(rows), int(tr.topics.writes.Load())-partitions-len(rows))
	tr.t.Logf("%d lookups, of which %d failed and %d hung", s.calls, s.failed, s.hung)
	tr.t.Logf("rows in flight at each kill: %v", inFlight)
}

// A row is a record of the ledger, from either version of either job.
type row struct {
	entry
	*sarama.ConsumerMessage `json:"-"`

	Total int
	// The next versions write these.
	TotalCents   *int `json:"total_cents"`
	Amount, Rows int
}

func (r row) upgraded() bool { return r.TotalCents != nil }

func decode(t *testing.T, records []*sarama.ConsumerMessage) (rows []row) {
	for _, record := range records {
		r := row{ConsumerMessage: record}
		if err := json.Unmarshal(record.Value, &r); err != nil {
			t.Fatalf("%s: %v", record.Value, err)
		}
		if r.upgraded() {
			r.Total = *r.TotalCents
			r.Cents = cmp.Or(r.Amount, r.Cents)
		}
		rows = append(rows, r)
	}
	return rows
}

func anyRow(t *testing.T, match func(row) bool) func([]*sarama.ConsumerMessage) bool {
	return func(records []*sarama.ConsumerMessage) bool { return slices.ContainsFunc(decode(t, records), match) }
}

// checkLedger checks that each entry is there once. The order of a customer's rows depends on timing,
// but each total must be the sum up to its row. So the last is the plain total of the entries.
func checkLedger(t *testing.T, rows []row, want map[entry]int) {
	missing, totals := maps.Clone(want), map[string]int{}
	for _, r := range rows {
		if _, found := missing[r.entry]; !found {
			_, repeated := want[r.entry]
			t.Fatalf("the row %s should not be there (a repeat: %v)", r.Value, repeated)
		}
		delete(missing, r.entry)
		totals[r.Customer] += r.Cents
		if r.Total != totals[r.Customer] || string(r.Key) != r.Customer {
			t.Fatalf("got %s with the key %q, want the total %d and the customer as the key", r.Value, r.Key, totals[r.Customer])
		}
	}
	for e := range missing {
		t.Fatalf("%d of %d rows are missing, such as %+v", len(missing), len(want), e)
	}
}

// checkVersions checks that every customer has rows from the first version, and then only from the next.
func checkVersions(t *testing.T, rows []row) {
	versions := map[string][]bool{}
	for _, r := range rows {
		versions[r.Customer] = slices.Compact(append(versions[r.Customer], r.upgraded()))
	}
	for customer, upgraded := range versions {
		if !slices.Equal(upgraded, []bool{false, true}) {
			t.Errorf("the rows of %s are upgraded in the sequence %v", customer, upgraded)
		}
	}
}
