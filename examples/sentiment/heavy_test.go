//go:build heavy

package main

import (
	"compress/gzip"
	"os"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// The labels are CrowdFlower's, from its Data for Everyone library (CC BY-NC-SA 4.0).
func TestHeavyDebate(t *testing.T) {
	zipped := must(os.ReadFile(testenv.Data(t, "tweets-gop-debate-2015.csv.gz")))
	_, got := check(t, must(gzip.NewReader(strings.NewReader(string(zipped)))))
	t.Logf("%+v", got)
	for posts, a := range got {
		if a.Model <= a.Majority {
			t.Errorf("on %s posts the model is no better than the majority class: %+v", posts, a)
		}
	}
}
