//go:build linux

package main

import (
	"time"

	"github.com/prometheus/procfs"
)

// resident returns the whole system's MB, and the anonymous part of them. The rest is mostly
// pages of files, which processes share and the kernel can take back.
func (c *cluster) resident() (all, anonymous float64, err error) {
	family, err := c.processes()
	for _, stat := range family {
		all += float64(stat.ResidentMemory()) / 1e6
		p, err := procfs.NewProc(stat.PID)
		if err != nil { // The process has ended.
			continue
		}
		if status, err := p.NewStatus(); err == nil {
			anonymous += float64(status.RssAnon) / 1e6
		}
	}
	return all, anonymous, err
}

// watchMemory samples the whole system until stop is called, which adds the peaks to f.
func (c *cluster) watchMemory(f measurements) (stop func()) {
	var mostResident, mostAnonymous float64
	sample := func() {
		all, anonymous, _ := c.resident() // cluster.stop lists the processes too, and reports the error.
		mostResident, mostAnonymous = max(mostResident, all), max(mostAnonymous, anonymous)
	}
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-ticks:
				sample()
			case done <- struct{}{}:
				return
			}
		}
	}()
	return func() {
		<-done
		sample()
		f[peakResident], f[peakAnonymous] = []float64{mostResident}, []float64{mostAnonymous}
	}
}
