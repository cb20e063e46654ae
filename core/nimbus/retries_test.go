package nimbus_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

func TestSubmissionWarnsOfARetryLimitUnderExactlyOnce(t *testing.T) {
	r := start(t, nimbus.Config{})
	for _, guarantee := range []string{core.AtLeastOnce, core.ExactlyOnce} {
		topology := wordCount(guarantee)
		topology.Components[1].Shell, topology.Components[1].Class = nil, "words"
		overrides := spec.Config{core.Guarantee: guarantee, core.MaxRetries: 3}
		receipt, err := r.Submit(t.Context(), protocol.Submission{Topology: topology, Overrides: overrides})
		r.must(err)
		warned := strings.Contains(strings.Join(receipt.Warnings, "\n"), "topology.max.retries has no effect")
		if warned != (guarantee == core.ExactlyOnce) {
			t.Errorf("%s: the warnings are %q", guarantee, receipt.Warnings)
		}
	}
}
