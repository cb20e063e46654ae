//go:build linux

package main

import (
	"log"
	"os/exec"
	"time"
)

// profileFile, if set, is where Gust's first worker writes a CPU profile of its steady state.
var profileFile string

// profileAfter takes that profile once the warm-up is over. The function that it returns waits for it.
func (c *cluster) profileAfter(warm time.Duration, job string) (wait func()) {
	if profileFile == "" || c.system != gust {
		return func() {}
	}
	done := make(chan struct{})
	time.AfterFunc(warm, func() {
		defer close(done)
		length := min(steady/2, 30*time.Second).String()
		if output, err := exec.Command(binary("gust"), "profile", job, profileFile, "--time", length).CombinedOutput(); err != nil {
			log.Printf("  no profile: %v: %s", err, output)
		}
	})
	return func() { <-done }
}
