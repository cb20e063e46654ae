package supervisor

import (
	"context"
	"strings"
	"time"

	"github.com/gust-stream/gust/internal/java"
)

// javaProbeEvery is how often the Supervisor looks for a newly installed Java or its libraries.
const javaProbeEvery = 3 * time.Second

// probeJava finds out whether workers can run Java components here.
func (s *Supervisor) probeJava() {
	_, err := java.FindLibraries() // Most machines that lack Java lack these too, and this starts no process.
	if err == nil {
		_, err = java.Find()
	}
	problem := ""
	if err != nil {
		problem = strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	s.javaProblem.Store(&problem)
}

// awaitJava probes until Java components can run.
func (s *Supervisor) awaitJava(ctx context.Context) {
	for *s.javaProblem.Load() != "" {
		select {
		case <-ctx.Done():
			return
		case <-time.After(javaProbeEvery):
			s.probeJava()
		}
	}
	signal(s.news)
}
