package worker

import "github.com/gust-stream/gust/internal/deadletter"

// DeadLetterSource lists the topology's dead letters by component, and takes requests to replay them.
func (w *Worker) DeadLetterSource() deadletter.Source { return w.run.DeadLetterSource() }
