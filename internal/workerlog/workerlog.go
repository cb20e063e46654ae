// Package workerlog reads workers' logs from a Supervisor. The console and the commands
// use it, so that they need not import the Supervisor itself.
package workerlog

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core/web"
)

// A LogPart is whole lines from the log of one slot.
type LogPart struct {
	Port int    `json:"port"`
	Text string `json:"text"`
	// File and Offset say where the next part begins.
	File   uint64 `json:"file"`
	Offset int64  `json:"offset"`
}

// Read asks the Supervisor at addr for the logs that it has of a topology,
// running or not. It returns what follows the given parts, and the last lines of
// any other slot's log.
func Read(ctx context.Context, client web.Client, addr, topology string, lines int, after []LogPart) ([]LogPart, error) {
	query := url.Values{"topology": {topology}, "lines": {strconv.Itoa(lines)}}
	for _, part := range after {
		query.Set(strconv.Itoa(part.Port), fmt.Sprint(part.File, " ", part.Offset))
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return web.GetJSON[[]LogPart](ctx, client, "http://"+addr+"/v1/logs?"+query.Encode())
}
