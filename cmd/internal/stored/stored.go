// Package stored fetches a topology's latest checkpoint for a command: from Nimbus, a blob store or an export.
package stored

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// A Place is where a topology's checkpoints are. Close it to free what Export has fetched.
type Place struct {
	// Latest returns the checkpoint without its keyed state.
	Latest func(ctx context.Context) (checkpoint.Checkpoint, error)
	write  func(ctx context.Context, w io.Writer) error
	file   *os.File
}

// InCluster returns the place of a topology that keeps its state in the cluster's blob store.
func InCluster(nimbus *client.Client, name string) *Place {
	return &Place{
		Latest: func(ctx context.Context) (checkpoint.Checkpoint, error) {
			meta, err := nimbus.CheckpointMeta(ctx, name)
			return checkpoint.Checkpoint{Meta: meta}, err
		},
		write: func(ctx context.Context, w io.Writer) error { return nimbus.Export(ctx, name, w) },
	}
}

// InStore returns the place that a folder or an s3:// URL names.
func InStore(location string) (*Place, error) {
	// Opening a store creates its folder, which a mistyped name should not do.
	if _, err := os.Stat(location); err != nil && !strings.Contains(location, "://") {
		return nil, err
	}
	store, err := blob.Open(location)
	return &Place{
		Latest: func(ctx context.Context) (checkpoint.Checkpoint, error) { return checkpoint.Latest(ctx, store) },
		write:  func(ctx context.Context, w io.Writer) error { return checkpoint.Export(ctx, store, "", w) },
	}, err
}

// InFile returns the place of a file from "gust export".
func InFile(path string) (*Place, error) {
	file, err := os.Open(path)
	return &Place{file: file}, err
}

// Export returns all of the checkpoint. It makes a temporary copy, since a running topology
// soon deletes the files of the checkpoint that is being read.
func (p *Place) Export(ctx context.Context) (_ *checkpoint.Exported, err error) {
	if p.file == nil {
		if p.file, err = os.CreateTemp("", "gust-state-"); err != nil {
			return nil, err
		}
		_ = os.Remove(p.file.Name()) // The open file stays readable, and a killed command leaves no user's data behind.
		buffered := bufio.NewWriter(p.file)
		if err := errors.Join(p.write(ctx, buffered), buffered.Flush()); err != nil {
			return nil, err
		}
	}
	size, err := p.file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return checkpoint.OpenExport(p.file, size)
}

// Close frees the copy.
func (p *Place) Close() {
	if p.file != nil {
		_ = p.file.Close() // Nothing that was written to it is still needed.
	}
}
