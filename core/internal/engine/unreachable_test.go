package engine

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWorkerIsReportedWhileTriesToReachItFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports [][]string
		r := reach{ctx: t.Context(), report: func(addrs []string) { reports = append(reports, addrs) }, failedAt: map[string]time.Time{}}
		r.failed("no longer needed")
		for range 10 {
			r.failed("cut off")
			time.Sleep(connectTimeout + time.Second)
		}
		r.connected("cut off")
		r.connected("never failed")
		if got, want := fmt.Sprintf("%q", reports), `[["no longer needed"] ["cut off" "no longer needed"] ["cut off"] []]`; got != want {
			t.Errorf("reported %s, want %s", got, want)
		}
	})
}
