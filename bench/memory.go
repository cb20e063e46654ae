package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"
)

// peakMemory is the most that a process has held, in MB.
type peakMemory struct {
	// anonymous is the heap, the stacks and other memory that the kernel cannot drop. The targets apply to it.
	anonymous float64
	// resident also includes the mapped pages of the program and of state's tables, which the kernel can drop.
	resident float64
}

func (p peakMemory) max(other peakMemory) peakMemory {
	return peakMemory{max(p.anonymous, other.anonymous), max(p.resident, other.resident)}
}

// watchMemory watches a process until it ends. It gives NaN without Linux's /proc.
//
// The kernel keeps no peak of anonymous memory, so that is sampled. The resident peak that
// wait reports would include this process's own, which a child inherits.
func watchMemory(pid int) peakMemory {
	peak, found := readMemory(pid)
	if !found {
		return peakMemory{math.NaN(), math.NaN()}
	}
	for {
		time.Sleep(5 * time.Millisecond)
		now, found := readMemory(pid)
		if !found {
			return peak
		}
		peak = peak.max(now)
	}
}

func readMemory(pid int) (now peakMemory, found bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for field, megabytes := range map[string]*float64{"RssAnon:": &now.anonymous, "VmHWM:": &now.resident} {
		_, line, _ := strings.Cut(string(status), field)
		var kibibytes float64
		if _, err := fmt.Sscan(line, &kibibytes); err != nil {
			return now, false
		}
		*megabytes = kibibytes * 1024 / 1e6
	}
	return now, true
}
