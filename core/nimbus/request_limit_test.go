package nimbus_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

func TestARequestOver16MiBIsRefusedAndTheClientGoesOn(t *testing.T) {
	r := start(t, nimbus.Config{})
	topology := wordCount("large")
	topology.Config["own"] = strings.Repeat("x", 16<<20)
	if _, err := r.Submit(r.patience(), protocol.Submission{Topology: topology}); err == nil || !strings.Contains(err.Error(), "the limit is 16777216") {
		t.Errorf("got %.200v", err)
	}
	if cluster, err := r.List(r.patience()); err != nil || len(cluster.Topologies) > 0 {
		t.Errorf("afterwards the list is %+v, %v", cluster, err)
	}
}
