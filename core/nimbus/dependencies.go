package nimbus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

const (
	// dependencyPrefix starts the keys under which Storm's client uploads the jars of --jars and --artifacts.
	dependencyPrefix = "dep-"
	maxKeyBytes      = 1024
)

// blobService is the part of Storm's blob store that its submitter needs. A blob is an upload
// with a key. It expires like any other upload, and the next client then sends it again.
type blobService struct{ *Nimbus }

// refuseBlob uses the exception that nearly every call declares, so that clients show the reason.
func refuseBlob(call string) *storm.AuthorizationException {
	return &storm.AuthorizationException{Msg: fmt.Sprintf(
		"Gust refuses %s, since it serves Storm's blob store only for uploading the jars of --jars and --artifacts: %s", call, java.BlobRemedy)}
}

func checkKey(call, key string) error {
	if !strings.HasPrefix(key, dependencyPrefix) || len(key) > maxKeyBytes {
		return refuseBlob(fmt.Sprintf("%s of %.200q", call, key))
	}
	return nil
}

// locate returns the upload that holds a blob.
func (s blobService) locate(call, key string) (location string, err error) {
	if err := checkKey(call, key); err != nil {
		return "", err
	}
	location = s.inbox.Locate(key, time.Now())
	if location == "" {
		return "", &storm.KeyNotFoundException{Msg: key}
	}
	return location, nil
}

// locateJars returns the uploads that hold a topology's dependencies.
func (n *Nimbus) locateJars(keys []string) (locations []string, err error) {
	for _, key := range keys {
		location := n.inbox.Locate(key, time.Now())
		if location == "" {
			return nil, fmt.Errorf("its dependency %.200q was not uploaded to this Nimbus, or has expired: submit it again", key)
		}
		locations = append(locations, location)
	}
	return locations, nil
}

func (s blobService) GetBlobMeta(_ context.Context, key string) (*storm.ReadableBlobMeta, error) {
	_, err := s.locate("getBlobMeta", key)
	return &storm.ReadableBlobMeta{Settable: new(storm.SettableBlobMeta), Version: 1}, err
}

// BeginCreateBlob ignores the blob's access list: the cluster's roles decide who may upload.
func (s blobService) BeginCreateBlob(_ context.Context, key string, _ *storm.SettableBlobMeta) (string, error) {
	if err := checkKey("beginCreateBlob", key); err != nil {
		return "", err
	}
	if s.inbox.Locate(key, time.Now()) != "" {
		return "", &storm.KeyAlreadyExistsException{Msg: key}
	}
	location, err := s.inbox.BeginNamed(key, time.Now())
	return location, uploadException(err)
}

func (s blobService) UploadBlobChunk(_ context.Context, session string, chunk []byte) error {
	return uploadException(s.inbox.Append(session, chunk, time.Now()))
}

func (s blobService) FinishBlobUpload(_ context.Context, session string) error {
	return uploadException(s.inbox.Finish(session, time.Now()))
}

func (s blobService) CancelBlobUpload(_ context.Context, session string) error {
	s.inbox.Remove(session)
	return nil
}

// DeleteBlob does not affect a running topology, which refers to its jars by their checksums.
func (s blobService) DeleteBlob(_ context.Context, key string) error {
	location, err := s.locate("deleteBlob", key)
	for ; location != ""; location = s.inbox.Locate(key, time.Now()) { // Two clients may have sent it at once.
		s.inbox.Remove(location)
	}
	return err
}

// CreateStateInZookeeper ends every upload of Storm's client, and has nothing to do here.
func (blobService) CreateStateInZookeeper(context.Context, string) error { return nil }

func (blobService) ListBlobs(context.Context, string) (*storm.ListBlobsResult_, error) {
	return nil, errors.New(refuseBlob("listBlobs").Msg) // It declares no exception.
}

func (blobService) BeginBlobDownload(context.Context, string) (*storm.BeginDownloadResult_, error) {
	return nil, refuseBlob("beginBlobDownload")
}

func (blobService) BeginUpdateBlob(context.Context, string) (string, error) {
	return "", refuseBlob("beginUpdateBlob")
}

func (blobService) SetBlobMeta(context.Context, string, *storm.SettableBlobMeta) error {
	return refuseBlob("setBlobMeta")
}
