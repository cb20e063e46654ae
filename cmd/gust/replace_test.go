//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// An upgrader replaces the sample topology with one version after another.
type upgrader struct {
	*operator
	versions string
	rounds   int
}

func newUpgrader(t *testing.T) *upgrader {
	cluster := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 1, 2, "topology.guarantee: exactly-once")
	return &upgrader{operator: &operator{t: t, Cluster: cluster}, versions: testenv.Build(t, "internal/testing/clustertest/versions")}
}

const replacedKeys = 30

// countsOn adds each key once more, and wants every count to equal the number of rounds.
func (u *upgrader) countsOn() {
	u.t.Helper()
	u.rounds++
	for key := range replacedKeys {
		u.write(fmt.Sprintln("key", key))
	}
	for key := range replacedKeys {
		u.awaitCount(fmt.Sprint("key ", key), u.rounds)
	}
}

// awaitStored waits until a checkpoint has the last round.
func (u *upgrader) awaitStored(path string) {
	u.t.Helper()
	u.Await("a checkpoint", func(context.Context) error {
		out, err := u.Try("state", "sample", path)
		if n := strings.Count(out, fmt.Sprintf(":%d}", u.rounds)); err == nil && n < replacedKeys {
			err = fmt.Errorf("%d keys have the last round in:\n%s", n, out)
		}
		return err
	})
}

func (u *upgrader) replacement(args string) []string {
	flags, version, _ := strings.Cut(args, " -- ")
	return slices.Concat([]string{"submit", u.versions, "--replace", "-n", "2"}, strings.Fields(flags), []string{"--", "lines.txt"}, strings.Fields(version))
}

func pids(d protocol.Description) (all []int) {
	for _, w := range d.Workers {
		all = append(all, w.PID)
	}
	return all
}

// refusedAhead wants a replacement to be refused while the old workers run on.
func (u *upgrader) refusedAhead(args, pattern string) {
	u.t.Helper()
	before := u.AwaitRunning("sample")
	u.refuses(`(?s)nothing was submitted.*`+pattern, u.replacement(args)...)
	if after := u.Describe("sample"); after.Epoch != before.Epoch || !slices.Equal(pids(after), pids(before)) {
		u.t.Errorf("the old version was stopped: %+v", after.Events)
	}
}

func TestAReplacementThatWouldLoseStateIsRefusedAhead(t *testing.T) {
	t.Parallel()
	u := newUpgrader(t)
	u.write("")
	u.Gust(u.replacement(" -- first")...)
	u.countsOn()

	u.refusedAhead(" -- renamed", `count/tally/count: .*topology.state.rename=count/tally/count=total`)
	u.refusedAhead(" -- first --bolt tallies", `count: .*topology.state.rename=count=tallies`)
	u.refusedAhead(" -- map", `count/tally/count: it was int64 and is now map\[string\]int64`)
	u.countsOn()

	t.Log("The workers refuse it too, and the old version comes back.")
	u.refuses(`(?s)the old one goes on.*count/tally/count`, u.replacement("--no-check -- renamed")...)
	u.countsOn()

	t.Log("The remedies work, and are needed only once. A version that dies at its commit stays.")
	u.Gust(u.replacement("--no-wait -c topology.state.rename=count=tallies -c topology.state.rename=tallies/tally/Count=Total -- renamed --bolt tallies --fragile")...)
	u.awaitOutput("tallies/tally .*total int64", "state", "sample")
	if d := u.Describe("sample"); d.Rejected == d.Revision+1 || d.Status == protocol.Rebalancing {
		t.Errorf("the new version has committed, and may still give way to the old one: %+v", d.Events)
	}
	u.Gust(u.replacement(" -- renamed --bolt tallies")...)
	u.countsOn()
	u.Gust(u.replacement(" -- migrated --bolt tallies")...)
	u.countsOn()
	u.awaitStored("tallies/tally")
	u.expect(u.Gust("state", "sample"), `tallies/tally +state +\(text\) +30 +\d+ +1 +\{ballast bytes, count map\[string\]int64\}\n\nCOMPONENT.*\nlines +files`)
	u.expect(u.Gust("state", "sample", "tallies/tally", "--key", "key 7"), `^\{"key":\["key 7"\],"value":\{"ballast":.*,"count":\{"lines":5\}\}\}\n$`)
	u.refuses(`"tally"`, "state", "sample", "tallies/taly")
}

// TestTheReleasedVersionComesBack starts from state that has no shapes, and whose files today's workers convert.
func TestTheReleasedVersionComesBack(t *testing.T) {
	t.Parallel()
	u := newUpgrader(t)
	u.write("")
	u.Gust("submit", testenv.Released(t, "sample"), "-n", "2", "--", "lines.txt")
	u.countsOn()
	u.awaitStored("count/tally")

	u.refusedAhead(" -- renamed", `count/tally/count: .*topology.state.rename=count/tally/count=total`)
	u.refusedAhead(" -- map", `count/tally/count: the stored integer "1" does not fit map\[string\]int64`)

	t.Log("A version that has rewritten the state fails on every tuple, and so commits nothing.")
	u.refuses(`the old one goes on: it has rolled back \d+ times.*the new code has a bug`,
		u.replacement("-c topology.state.rename=count/tally/count=total -- renamed --broken")...)
	u.countsOn()

	u.Gust(u.replacement("-c topology.state.rename=count/tally/count=total -- renamed")...)
	u.countsOn()
}
