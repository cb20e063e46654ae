package master_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/testing/memtest"
)

func TestLimitsOfSettings(t *testing.T) {
	var deep spec.Config
	// JSON reads this, but not once it is inside a record.
	if err := deep.UnmarshalJSON([]byte(`{"own":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}")); err != nil {
		t.Fatal(err)
	}
	many := spec.Config{}
	for i := range 4097 {
		many["own"+strconv.Itoa(i)] = i
	}
	w := newWorld(t, 1)
	for want, settings := range map[string]spec.Config{"deeper than 64 levels": deep, "settings: the limit is 4096": many} {
		for place := range 3 {
			v := w.version("t", "code", 1)
			v.Overrides = spec.Config{"own": 1}
			*[]*spec.Config{&v.Overrides, &v.Topology.Config, &v.Topology.Components[0].Config}[place] = settings
			memtest.Refused(t, want, 16<<20, func() error { _, err := v.Resolve(); return err })
		}
	}
}

func TestWorkersBeyondTheTasksCostNothing(t *testing.T) {
	w := newWorld(t, 2)
	w.start(1)
	memtest.Within(t, 16<<20, func() {
		w.must(w.rebalance(protocol.Rebalance{Workers: 1<<31 - 1}))
		w.wantText(w.settle(4*time.Second), "of 2147483647 workers")
	})
}

func TestShellComponentsCostInProportion(t *testing.T) {
	w := newWorld(t, 1)
	memtest.Proportional(t, 200, func(n int) func() error {
		v := w.version("t", "code", 1)
		for i := range n {
			v.Topology.Components = append(v.Topology.Components,
				spec.Component{ID: strconv.Itoa(i), Spout: true, Parallelism: 1, Shell: &spec.Shell{Command: []string{"python", "spout.py"}}})
		}
		return func() error { _, err := v.Resolve(); return err }
	})
}
