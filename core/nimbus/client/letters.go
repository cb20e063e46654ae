package client

import (
	"context"
	"encoding/json"
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/thrift/gen/letters"
)

// DeadLetters returns the dead letters of a topology, which Nimbus reads in its store. The topology need not run.
func (c *Client) DeadLetters(name string) deadletter.Source { return deadLetters{c, name} }

type deadLetters struct {
	client *Client
	name   string
}

func (d deadLetters) List(ctx context.Context, component string, limit int) (deadletter.Listing, error) {
	limit = min(limit, deadletter.MaxListed)
	reply, err := letters.NewDeadLettersClient(d.client.conn).GustDeadLetters(ctx, protocol.Version, d.name, component, int32(limit))
	return decodeReply[deadletter.Listing](d.client, reply, err)
}

func (d deadLetters) RequestReplay(ctx context.Context, component string) (deadletter.Replay, error) {
	reply, err := letters.NewDeadLettersClient(d.client.conn).GustReplayDeadLetters(ctx, protocol.Version, d.name, component)
	replay, err := decodeReply[deadletter.Replay](d.client, reply, err)
	return replay, nimbuserr.OfChange(err, "gust dead-letters "+d.name)
}

func decodeReply[T any](c *Client, reply string, err error) (result T, _ error) {
	switch {
	case refusedAs(apache.UNKNOWN_METHOD, err):
		return result, errors.New("this Nimbus is from an earlier release, and cannot read or replay dead letters")
	case err != nil:
		return result, c.explain(err)
	}
	err = json.Unmarshal([]byte(reply), &result)
	return result, err
}
