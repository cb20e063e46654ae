//go:build heavy && linux

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/storage/blob"
)

// await retries a check of what the cluster should come to, once nothing harms it.
func (w *world) await(what string, check func(context.Context) error) (err error) {
	for deadline := time.Now().Add(w.patience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		err = check(ctx)
		cancel()
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", what, err)
}

// check stops the feed, and compares every topology with a plain computation.
func (w *world) check() error {
	w.producing.Lock()
	defer w.producing.Unlock()
	err := w.await("trending's counts", func(ctx context.Context) error {
		if err := w.readPosts(ctx); err != nil {
			return err
		}
		return w.compareTrending(ctx)
	})
	if err == nil {
		err = w.await("the relay", w.compareRelay)
	}
	if err == nil {
		err = w.await("the ledger", w.compareLedger)
	}
	if err == nil {
		err = w.await("the followed logs", w.compareTail)
	}
	w.load.mu.Lock()
	defer w.load.mu.Unlock()
	return errors.Join(err, w.load.violations)
}

// readPosts catches up with the topic, which is the truth about what was fed.
func (w *world) readPosts(ctx context.Context) error {
	client, err := sarama.NewClient([]string{w.kafka.Addr}, kafkatest.Config())
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	consumer, _ := sarama.NewConsumerFromClient(client) // fails only for a closed one
	for p := range int32(partitions) {
		end, err := client.GetOffset("posts", p, sarama.OffsetNewest)
		if err != nil {
			return err
		} else if end == int64(len(w.posts[p])) {
			continue
		}
		reader, err := consumer.ConsumePartition("posts", p, int64(len(w.posts[p])))
		if err != nil {
			return err
		}
		defer reader.AsyncClose()
		for int64(len(w.posts[p])) < end {
			select {
			case message := <-reader.Messages():
				w.posts[p] = append(w.posts[p], string(message.Value))
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (w *world) compareTrending(ctx context.Context) error {
	want, got := map[string]int{}, map[string]int{}
	all := slices.Concat(w.posts[:]...)
	for _, post := range all {
		_, topic, _ := strings.Cut(strings.TrimSuffix(post, `"}`), "#")
		want[topic]++
	}
	var ranking struct {
		Posts  int
		Topics []struct {
			Topic string
			Posts int
		}
	}
	if err := w.callJSON(ctx, "trending", map[string]int{"n": 10000}, &ranking); err != nil {
		return err
	}
	for _, t := range ranking.Topics {
		got[t.Topic] = t.Posts
	}
	if ranking.Posts != len(all) || len(all) == 0 || !maps.Equal(got, want) {
		return fmt.Errorf("they differ, with %d posts of %d", ranking.Posts, len(all))
	}
	return nil
}

func (w *world) callJSON(ctx context.Context, function string, args, result any) error {
	text, _ := json.Marshal(args)
	answer, err := w.calls.Call(ctx, function, string(text))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(answer.Result), result)
}

func (w *world) compareRelay(context.Context) error {
	text, err := os.ReadFile(filepath.Join(w.dir, "relayed"))
	relayed := map[string]bool{}
	for line := range strings.SplitSeq(string(text), "\n") {
		relayed[line] = true
	}
	if lost := slices.DeleteFunc(slices.Concat(w.posts[:]...), func(post string) bool { return relayed[post] }); len(lost) > 0 {
		return fmt.Errorf("%d tuples are lost, such as %s", len(lost), lost[0])
	}
	return err
}

// compareLedger also wants a new write to be taken.
func (w *world) compareLedger(ctx context.Context) error {
	if _, err := w.calls.Call(ctx, "add", "probe"); err != nil {
		return err
	}
	w.load.mu.Lock()
	writes := maps.Clone(w.load.writes)
	w.load.mu.Unlock()
	for ids := range slices.Chunk(slices.Collect(maps.Keys(writes)), 10_000) {
		var counts []int
		if err := w.callJSON(ctx, "counts", ids, &counts); err != nil {
			return err
		}
		for i, id := range ids {
			switch heard := writes[id]; {
			case heard == acknowledged && counts[i] == 0:
				return fmt.Errorf("the acknowledged write %s is lost", id)
			case heard == refused && counts[i] > 0, counts[i] > 1:
				return fmt.Errorf("the write %s, with the outcome %d, is counted %d times", id, heard, counts[i])
			}
		}
	}
	return nil
}

// checkLeaks kills the topologies, and wants nothing left of them but their last checkpoints.
func (w *world) checkLeaks() error {
	w.load.end()
	w.t.Logf("%d posts; %d lines of logs; %d calls answered and %d failed", len(slices.Concat(w.posts[:]...)), w.logs.lines, w.load.answered, w.load.failed)
	store, err := blob.Open(w.store)
	w.must(err)
	if err := w.await("a leak while running", w.strays); err != nil {
		return err
	}
	if _, err := w.try(w.patience, append([]string{"kill"}, topologies...)...); err != nil {
		return err
	}
	return w.await("a leak", func(ctx context.Context) error {
		left, err := store.List(ctx, "code/")
		for _, name := range topologies {
			files, listErr := store.List(ctx, "state/"+name+"/checkpoints/")
			err = errors.Join(err, listErr)
			if len(files) > maxCheckpointFiles {
				left = append(left, files...)
			}
		}
		for _, h := range w.hosts {
			for _, pattern := range []string{"tmp/*", "supervisor/code/*", "supervisor/slots/*/data"} {
				files, _ := filepath.Glob(filepath.Join(h.disk, pattern))
				left = append(left, files...)
			}
			for name, p := range h.running {
				if open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.Process.Pid)); len(open) > maxOpenFiles {
					left = append(left, fmt.Sprintf("%d open files of %s on %s", len(open), name, h.name))
				}
			}
		}
		if len(left) > 0 {
			err = errors.Join(err, fmt.Errorf("%q are left", left))
		}
		return errors.Join(err, w.strays(ctx))
	})
}

const maxCheckpointFiles, maxOpenFiles = 60, 60

// strays compares the hosts' processes with the workers that Nimbus knows of.
func (w *world) strays(ctx context.Context) error {
	cluster, err := w.nimbus.List(ctx)
	var known, found []int
	for _, t := range cluster.Topologies {
		d, describeErr := w.nimbus.Describe(ctx, t.Name)
		for _, worker := range d.Workers {
			known = append(known, worker.PID)
		}
		err = errors.Join(err, describeErr)
	}
	for _, h := range w.hosts {
		found = append(found, h.workers()...)
	}
	slices.Sort(known)
	if !slices.Equal(known, slices.Sorted(slices.Values(found))) {
		err = errors.Join(err, fmt.Errorf("the workers are %v, but the processes are %v", known, found))
	}
	return err
}
