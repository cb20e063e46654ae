package nimbus

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/code"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// storeUploads checks a submission's uploads, and puts them in the blob store. The caller
// holds n.storingCode. The result for an upload that the submission lacks is zero.
func (n *Nimbus) storeUploads(ctx context.Context, s protocol.Submission) (program, archive code.Stored, err error) {
	program, err = n.storeUpload(ctx, s.Program, "program", func(file *os.File) (string, error) { return protocol.Inspect(file) })
	if err != nil {
		return program, archive, err
	}
	archive, err = n.storeUpload(ctx, s.Archive, "archive", func(file *os.File) (string, error) { return "", code.CheckArchive(file, n.config.MaxUpload) })
	return program, archive, err
}

// storeJars is storeUploads for the class path. These jars are never unpacked, so they need no check.
func (n *Nimbus) storeJars(ctx context.Context, locations []string) (jars []code.Stored, err error) {
	for _, location := range locations {
		if location == "" {
			return nil, protocol.Invalid.Errorf("one of its jars has no location")
		}
		jar, err := n.storeUpload(ctx, location, "jar", func(*os.File) (string, error) { return "", nil })
		if err != nil {
			return nil, err
		}
		jars = append(jars, jar)
	}
	return jars, nil
}

func (n *Nimbus) storeUpload(ctx context.Context, location, kind string, check func(*os.File) (platform string, err error)) (code.Stored, error) {
	if location == "" {
		return code.Stored{}, nil
	}
	file, err := n.inbox.Open(location, time.Now())
	if err != nil {
		if stored, found := n.inbox.Stored(location); found && stored.Kind == kind {
			return stored, n.checkStillStored(ctx, location, stored.Code)
		}
		return code.Stored{}, err
	}
	defer func() { _ = file.Close() }()
	stored := code.Stored{Kind: kind}
	if stored.Platform, err = check(file); err != nil {
		return stored, protocol.Invalid.Errorf("its %s is refused: %v", kind, err)
	}
	stored.Code, err = n.library.Put(ctx, file)
	return stored, err
}

func (n *Nimbus) checkStillStored(ctx context.Context, location string, stored protocol.Code) error {
	found, err := n.library.Has(ctx, stored)
	if found {
		return nil
	}
	return cmp.Or(err, protocol.Invalid.Errorf("the upload %s was removed with the last topology that used it: upload the file again", location))
}
