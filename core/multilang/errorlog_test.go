package multilang

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestARepeatedErrorHidesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log errorLog
		var out strings.Builder
		logger := slog.New(slog.NewTextHandler(&out, nil))
		expect := func(text string, want int) {
			t.Helper()
			if got := strings.Count(out.String(), text); got != want {
				t.Errorf("%q was logged %d times, want %d, in:\n%s", text, got, want, &out)
			}
		}
		for range 1000 {
			log.add(logger, "same")
		}
		expect("error=same", 1)
		time.Sleep(errorInterval + time.Second)
		log.add(logger, "same")
		expect("error=same skipped=999", 1)
		for i := range 1000 {
			log.add(logger, fmt.Sprint("other", i))
		}
		expect("error=other", errorBurst-1)
	})
}
