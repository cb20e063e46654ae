package jar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/wire"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// quiet is how long a program may go on after a submission without beginning another.
const quiet = time.Second

// A checker is the target that runs nothing, and prints what it finds.
type checker struct {
	out      io.Writer
	complete func(spec.Topology) (spec.Topology, error)
	// stopProgram ends the program.
	stopProgram context.CancelFunc

	mu         sync.Mutex
	timer      *time.Timer
	topologies int
	faulty     bool
}

// Check runs a program with no cluster, and prints what Gust cannot run in each of its topologies.
// Complete is the registry's validation.
func Check(ctx context.Context, p Program, complete func(spec.Topology) (spec.Topology, error), out io.Writer) error {
	s, err := open(p)
	if err != nil {
		return err
	}
	defer s.close()
	running, stopProgram := context.WithCancel(ctx)
	defer stopProgram()
	c := &checker{out: out, complete: complete, stopProgram: stopProgram}
	jvm, err := s.start(running, "check", c, s.Settings, drpcServices(c, c)...)
	if err != nil {
		return err
	}
	defer jvm.close()
	for event := range jvm.events {
		if problem, found := blobCall(event); found {
			c.print(p.Class+" cannot run on Gust:\n"+list([]java.Problem{problem}), true)
		} else if event == mainReturned {
			c.endAfter(quiet) // One of its threads may still submit.
		} else {
			stopProgram()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch failed := running.Err() == nil && jvm.status != 0; {
	case c.faulty:
		return Exit(1)
	case failed && c.topologies > 0:
		return fmt.Errorf("%s has failed with status %d, so it may have more topologies than these", p.Class, jvm.status)
	case c.topologies == 0:
		return fmt.Errorf("nothing was checked: with these arguments, %s submits no topology", p.Class)
	}
	return nil
}

// endAfter ends the program after a time, unless it is called again before that.
func (c *checker) endAfter(wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
	}
	c.timer = time.AfterFunc(wait, c.stopProgram)
}

func (c *checker) print(text string, faulty bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faulty = c.faulty || faulty
	_, _ = fmt.Fprintln(c.out, terminal.Safe(text))
}

// uploadTime is how long a submission may take from asking about its name to its end.
const uploadTime = time.Minute

// Call answers as an empty cluster would. After a submission the program expects its topology
// to run. So any later call ends the check, unless it is the first call of another submission.
func (c *checker) Call(ctx context.Context, method string, _, result apache.TStruct) (meta apache.ResponseMeta, _ error) {
	c.mu.Lock()
	submitted := c.topologies > 0
	c.mu.Unlock()
	if r, ok := result.(*storm.NimbusIsTopologyNameAllowedResult); ok {
		if submitted {
			c.endAfter(uploadTime)
		}
		r.Success = new(true)
		return meta, nil
	}
	if submitted {
		c.stopProgram()
		time.Sleep(quiet / 10) // The JVM is killed meanwhile, so it does not print this call's failure.
		return meta, context.Cause(ctx)
	}
	switch r := result.(type) {
	case *storm.NimbusGetClusterInfoResult:
		r.Success = &storm.ClusterSummary{}
	case *storm.NimbusGetTopologySummariesResult:
		r.Success = []*storm.TopologySummary{}
	case *storm.NimbusGetNimbusConfResult:
		r.Success = new("{}")
	case *storm.NimbusGetLeaderResult:
		r.Success = &storm.NimbusSummary{Host: "127.0.0.1", IsLeader: true, Version: java.StormVersion}
	default:
		absent := reflect.ValueOf(&storm.NotAliveException{Msg: "no topology runs under --check"})
		field := reflect.ValueOf(result).Elem().FieldByName("E")
		if !field.IsValid() || field.Type() != absent.Type() {
			return meta, errors.New(method + " needs a cluster, and --check has none")
		}
		field.Set(absent)
	}
	return meta, nil
}

func (c *checker) unreadable(name string, reason error) error {
	c.conclude(name, []java.Problem{{What: reason.Error()}}, nil)
	return nil
}

func (c *checker) submit(_ context.Context, s protocol.Submission, _ submit.Source) error {
	t := java.Adapt(asItRuns(s))
	problems := java.Check(t)
	var notes []string
	completed, err := c.complete(t)
	if err == nil {
		_, err = completed.Layout()
		notes = completed.Warnings()
	}
	// The engine reports only its first error, which often repeats one of the problems that java.Check has found.
	if err != nil && len(problems) == 0 {
		problems = append(problems, java.Problem{What: err.Error()})
	}
	if java.NeedsZooKeeper(t) && !namesZooKeeper(t) {
		notes = slices.Insert(notes, 0, "it needs ZooKeeper: the cluster's, or one in transactional.zookeeper.servers; --local starts one")
	}
	c.conclude(t.Name+" ("+size(t)+")", problems, notes)
	return nil
}

func (c *checker) conclude(subject string, problems []java.Problem, notes []string) {
	lines := []string{subject + " can run on Gust"}
	if len(problems) > 0 {
		lines = []string{subject + " cannot run on Gust:", list(problems)}
	}
	for _, note := range notes {
		lines = append(lines, "  Note: "+note)
	}
	c.print(strings.Join(lines, "\n"), len(problems) > 0)
	c.mu.Lock()
	c.topologies++
	c.mu.Unlock()
	c.endAfter(quiet)
}

func size(t spec.Topology) string {
	var spouts, tasks int
	for _, c := range t.Components {
		tasks += max(wire.Tasks(&c, t.Config, nil), 1)
		if c.Spout {
			spouts++
		}
	}
	return count(spouts, "spout") + ", " + count(len(t.Components)-spouts, "bolt") + ", " + count(tasks, "task")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// drpcServices pass the calls of DRPC's clients and spouts on.
func drpcServices(calls, invocations apache.TClient) []apache.TProcessor {
	return []apache.TProcessor{
		perCall(func() apache.TProcessor {
			return storm.NewDistributedRPCProcessor(storm.NewDistributedRPCClient(calls))
		}),
		perCall(func() apache.TProcessor {
			return storm.NewDistributedRPCInvocationsProcessor(storm.NewDistributedRPCInvocationsClient(invocations))
		}),
	}
}
