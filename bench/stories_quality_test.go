//go:build heavy

package main

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// The quality of stories depends on no timing, so it is a test too.
func TestHeavyStoriesMeetTheirTargets(t *testing.T) {
	testenv.Data(t, "../breakouts")
	var printed strings.Builder
	r := newReport(&printed)
	if err := withRealPosts("breakouts", benchQuality, "cmd/gust")(r); err != nil || r.misses > 0 || r.rows < 3*len(languages) {
		t.Errorf("%v\n%s", err, &printed)
	}
}
