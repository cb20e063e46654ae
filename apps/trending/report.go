package trending

import (
	"context"

	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/report"
	"github.com/gust-stream/gust/core"
)

type (
	// A ReportRequest asks for a report. Its fields By, Window, At, Segment and N are
	// the flags that docs/history.md describes.
	ReportRequest = report.Request
	// A Report shows what trended, and when. Its methods WriteHTML, WriteCSV and WriteJSON write it.
	Report = report.Report
)

// PrepareReport returns the error that Report would return for an invalid request, and makes the
// topology keep sample posts. Call it before the topology starts.
func (a *App) PrepareReport(request ReportRequest) error {
	a.service.Config.KeepSamples = true
	return report.Check(&a.service, request)
}

// Report builds a report from a run that has read all of its sources. That can take minutes, so it calls
// progress with the number of steps that are done.
func (a *App) Report(ctx context.Context, run core.Querier, request ReportRequest, progress func(done, total int64)) (*Report, error) {
	return report.Build(&a.service, bolts.Reader{Context: ctx, Querier: run}, request, progress)
}
