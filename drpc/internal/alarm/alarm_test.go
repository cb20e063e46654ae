package alarm_test

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/drpc/internal/alarm"
)

func TestAlarmsRingWhenTimersDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type pair struct {
			alarm       *alarm.Alarm
			timer       *time.Timer
			rang, fired atomic.Int64
		}
		var clock alarm.Clock
		var pairs []*pair
		random := rand.New(rand.NewPCG(1, 2))
		for range 2000 {
			p, wait := &pair{}, time.Duration(random.IntN(200))*time.Millisecond
			p.alarm = clock.Set(time.Now().Add(wait), func() { p.rang.Add(time.Now().UnixNano()) })
			p.timer = time.AfterFunc(wait, func() { p.fired.Add(time.Now().UnixNano()) })
			pairs = append(pairs, p)
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond) // The clock is virtual.
			synctest.Wait()
			recent := pairs[max(0, len(pairs)-1-random.IntN(20))]
			recent.alarm.Stop()
			recent.timer.Stop()
		}
		time.Sleep(time.Second)
		rung := 0
		for i, p := range pairs {
			if p.rang.Load() != p.fired.Load() {
				t.Fatalf("alarm %d rang at %d, and its timer fired at %d", i, p.rang.Load(), p.fired.Load())
			}
			if p.rang.Load() != 0 {
				rung++
			}
		}
		if rung < 200 || rung > 1800 {
			t.Errorf("%d of 2000 alarms rang, so the test proves little", rung)
		}
	})
}
