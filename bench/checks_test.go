package main

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/gust-stream/gust/apps/trending"
)

// These tests show that the benchmarks' checks can fail.

func TestProfiledCodeExists(t *testing.T) {
	if err := slices.Concat(metricsCode, tapCode).validate(); err != nil {
		t.Error(err)
	}
}

func TestCodeThatIsGoneIsAnError(t *testing.T) {
	for _, gone := range []string{module + "core/inspect", "sync.Gone", "sync.Mutex.Gone", "sync.Mutex.Loc"} {
		if err := (codeSet{"sync.Mutex.Lock", gone}).validate(); err == nil || !strings.Contains(err.Error(), gone+" names no function") {
			t.Errorf("%s: got %v", gone, err)
		}
	}
}

func TestShareOfAProfile(t *testing.T) {
	var p profile.Profile
	code := codeSet{"a/b.T.m", "a/c"}
	if got := code.shareOf(&p); !math.IsNaN(got) {
		t.Errorf("an empty profile gives %v", got)
	}
	for count, stack := range map[int64][]string{
		1:  {"runtime.memmove", "a/b.(*T).m"},
		2:  {"a/b.(*T[go.shape.struct { X []int }]).m"},
		4:  {"a/b.T.m.func1", "a/c.F"},
		8:  {"a/b.(*T).more"},
		85: {"a/c/d.F"},
	} {
		sample := &profile.Sample{Value: []int64{count}}
		for _, name := range stack {
			sample.Location = append(sample.Location, &profile.Location{Line: []profile.Line{{Function: &profile.Function{Name: name}}}})
		}
		p.Sample = append(p.Sample, sample)
	}
	if got := code.shareOf(&p); got != 7 {
		t.Errorf("got %v%%, want 7%%", got)
	}
}

func TestAnEmptyMeasurementMeetsNoTarget(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for name, c := range map[string]struct {
		add    func(r *report, value float64)
		passes []float64
		fails  []float64
	}{
		"atMost":          {func(r *report, v float64) { r.atMost("", "", v, 1, 2) }, []float64{2}, []float64{3, 0, -1, nan}},
		"atMost's floor":  {func(r *report, v float64) { r.atMost("", "", 1, v, 2) }, []float64{1}, []float64{0, -1, inf, nan}},
		"atLeast":         {func(r *report, v float64) { r.atLeast("", "", v, 1, 2) }, []float64{2}, []float64{1, inf, nan}},
		"atLeast's floor": {func(r *report, v float64) { r.atLeast("", "", 4, v, 2) }, []float64{1}, []float64{0, nan}},
		"under":           {func(r *report, v float64) { r.under("", "", v, 2) }, []float64{1}, []float64{2, 0, -1, nan}},
		"notUnder":        {func(r *report, v float64) { r.notUnder("", "", v, 2) }, []float64{2}, []float64{1, inf, nan}},
		"notOver":         {func(r *report, v float64) { r.notOver("", "", v, 2) }, []float64{2, 0, -1}, []float64{3, -inf, nan}},
	} {
		for _, value := range slices.Concat(c.passes, c.fails) {
			r := newReport(io.Discard)
			c.add(r, value)
			if err := r.verdict(); (err == nil) != slices.Contains(c.passes, value) {
				t.Errorf("%s of %v: the verdict is %v", name, value, err)
			}
		}
	}
}

func TestARunThatMeasuresNothingFails(t *testing.T) {
	t.Setenv("GUST_TEST_DATA", "")
	if err := run(io.Discard, false, "no-such-name", ""); err == nil {
		t.Error("a pattern that matches nothing passed")
	}
	var printed strings.Builder
	if err := run(&printed, false, "stories-quality", ""); err == nil || !strings.Contains(printed.String(), "NOT RUN") {
		t.Errorf("without real posts, got %v after\n%s", err, &printed)
	}
}

func TestTwoEmptyRankingsDoNotAgree(t *testing.T) {
	if sameTopics(trending.Answer{}, trending.Answer{}) == nil {
		t.Error("they were accepted")
	}
}
