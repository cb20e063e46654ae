package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/thrift/gen/cluster"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

const chunkSize = 512 << 10

// Upload sends a program or an archive, and returns its location for a
// [protocol.Submission]. The location lasts an hour, or until Nimbus restarts. After
// a submission, the location also expires when no topology uses its code any more.
func (c *Client) Upload(ctx context.Context, file io.Reader) (location string, err error) {
	nimbus := storm.NewNimbusClient(c.conn)
	if location, err = nimbus.BeginFileUpload(ctx); err != nil {
		return "", c.explainUpload(err)
	}
	for chunk := make([]byte, chunkSize); ; {
		n, err := io.ReadFull(file, chunk)
		if errors.Is(err, io.EOF) {
			return location, c.explainUpload(nimbus.FinishFileUpload(ctx, location))
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", err
		}
		if err := nimbus.UploadChunk(ctx, location, chunk[:n]); err != nil {
			return "", c.explainUpload(err)
		}
	}
}

// explainUpload converts the only exception that Storm's upload calls declare.
func (c *Client) explainUpload(err error) error {
	if refusal, ok := errors.AsType[*storm.AuthorizationException](err); ok {
		return &protocol.Error{Kind: protocol.Invalid, Msg: refusal.Msg}
	}
	return c.explain(err)
}

// Download writes stored code to w, and checks it against its checksum. After an
// error, discard what was written.
func (c *Client) Download(ctx context.Context, code protocol.Code, w io.Writer) error {
	handle, err := c.members().GustOpen(ctx, protocol.Version, &cluster.Code{SHA256: code.SHA256, Size: code.Size})
	if err != nil {
		return c.explain(err)
	}
	sum := sha256.New()
	if err := c.receive(ctx, handle, io.MultiWriter(w, sum)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != code.SHA256 {
		return errors.New("the code was damaged on its way from Nimbus")
	}
	return nil
}

func (c *Client) receive(ctx context.Context, handle string, w io.Writer) error {
	for {
		chunk, err := c.members().GustRead(ctx, handle)
		if err != nil || len(chunk.Data) == 0 {
			return c.explain(err)
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return err
		}
	}
}

// Export writes a topology's latest checkpoint to w. After an error, discard what
// was written.
func (c *Client) Export(ctx context.Context, name string, w io.Writer) error {
	handle, err := c.operators().GustExport(ctx, protocol.Version, name)
	if err != nil {
		return c.explain(err)
	}
	return c.receive(ctx, handle, w)
}

// CheckpointMeta returns the metadata of a topology's latest checkpoint, without its keyed state.
func (c *Client) CheckpointMeta(ctx context.Context, name string) ([]byte, error) {
	handle, err := cluster.NewCheckpointsClient(c.conn).GustCheckpointMeta(ctx, protocol.Version, name)
	if err != nil {
		return nil, c.explain(err)
	}
	var meta bytes.Buffer
	err = c.receive(ctx, handle, &meta)
	return meta.Bytes(), err
}

// Import stores an exported checkpoint, and returns the name of the topology that
// will start from it. The cluster must have no state under that name.
func (c *Client) Import(ctx context.Context, file io.Reader) (name string, err error) {
	location, err := c.Upload(ctx, file)
	if err != nil {
		return "", err
	}
	name, err = c.operators().GustImport(ctx, protocol.Version, location)
	return name, nimbuserr.OfChange(c.explain(err), "gust state NAME")
}
