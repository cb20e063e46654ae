package core_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
)

func TestValidateListsTwentyFaults(t *testing.T) {
	topology := core.NewTopology("t")
	topology.Spout("in", source[int]())
	for _, id := range numbered(25) {
		topology.Bolt(id, discard).From("nowhere", core.All())
	}
	equal(t, "faults", strings.Count(topology.Validate().Error(), "does not exist"), 20)
}
