package diagnosis

import (
	"fmt"
	"time"

	"github.com/gust-stream/gust/core/figures"
)

// checkpointFindings come from the worker that coordinates. The others report no failure and no due time.
func (e Evidence) checkpointFindings() []figures.Finding {
	for _, w := range e.Metrics {
		switch c := w.Checkpoint; {
		case !c.FailingSince.IsZero():
			return []figures.Finding{finding(CheckpointFailing, "", "Checkpoints have been failing %s. The latest error: %s", since(w, c.FailingSince), firstLine(c.Error))}
		case lateness(w) > max(longWait, w.Timeout):
			return []figures.Finding{finding(CheckpointOverdue, "", "%s", lateCheckpointText(w))}
		}
	}
	return nil
}

// lateness returns how long ago the next checkpoint was due to begin.
func lateness(w figures.Worker) time.Duration {
	if w.Checkpoint.Due.IsZero() {
		return 0
	}
	return w.At.Sub(w.Checkpoint.Due)
}

func lateCheckpointText(w figures.Worker) string {
	text := fmt.Sprintf("A checkpoint has been due %s, and is not committed.", since(w, w.Checkpoint.Due))
	if what := w.Checkpoint.WaitingFor; what != "" {
		text += fmt.Sprintf(" It waits for %s.", what)
	}
	return text
}
