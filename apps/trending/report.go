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
	// A Report tells what happened when. Its methods WriteHTML, WriteCSV and WriteJSON write it.
	Report = report.Report
)

// PrepareReport returns the fault that Report would find in a request, and makes the
// topology keep sample posts. Call it before the topology starts.
func (a *App) PrepareReport(request ReportRequest) error {
	a.service.Config.KeepSamples = true
	return report.Check(&a.service, request)
}

// Report asks a run that has read all of its sources what happened when. That can
// take minutes, so it tells progress how many of its steps are done.
func (a *App) Report(ctx context.Context, run core.Querier, request ReportRequest, progress func(done, total int64)) (*Report, error) {
	return report.Build(&a.service, bolts.Reader{Context: ctx, Querier: run}, request, progress)
}
