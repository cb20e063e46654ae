package s3test_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/s3test"
	"github.com/gust-stream/gust/storage/blob"
)

func TestAMeterCountsEachClientsBytes(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, ctx := t.TempDir(), t.Context()
	meter, err := s3test.StartMeter(dir, 0)
	must(err)
	defer meter.Close()
	// A store looks its keys up at its first request.
	open := func(client string) blob.Store {
		t.Setenv("AWS_ACCESS_KEY_ID", client)
		t.Setenv("AWS_SECRET_ACCESS_KEY", "unchecked")
		store, err := blob.Open(meter.Location)
		must(err)
		if names, err := store.List(ctx, "absent/"); err != nil || len(names) > 0 {
			t.Fatal(names, err)
		}
		return store
	}
	writer, reader := open("writer"), open("reader")
	must(writer.Create(ctx, "a/claim", strings.NewReader("first")))
	if err := reader.Create(ctx, "a/claim", strings.NewReader("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second Create gave %v", err)
	}

	data := make([]byte, 17<<20) // two parts
	_, _ = rand.Read(data)
	meter.Take()
	must(writer.Put(ctx, "a/large", bytes.NewReader(data)))
	var written int64
	for _, q := range meter.Take() {
		if q.Client == "writer" && q.Method == http.MethodPut {
			written += q.Written
		}
	}
	if written != int64(len(data)) {
		t.Errorf("%d bytes are counted as written, want %d", written, len(data))
	}

	folder, err := blob.Open(dir)
	must(err)
	for _, store := range []blob.Store{reader, folder} {
		if got, err := blob.ReadAll(ctx, store, "a/large"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s has other bytes (%v)", store, err)
		}
	}
	_, endpoint, _ := strings.Cut(meter.Location, "endpoint=")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/gust/a/large", nil)
	must(err)
	request.Header.Set("Range", "bytes=10-19")
	reply, err := http.DefaultClient.Do(request)
	must(err)
	defer func() { _ = reply.Body.Close() }()
	if got, err := io.ReadAll(reply.Body); err != nil || !bytes.Equal(got, data[10:20]) {
		t.Errorf("the range is %x (%v), want %x", got, err, data[10:20])
	}
	want := []s3test.Request{
		{Client: "reader", Method: http.MethodGet, Key: "a/large", Writer: "writer", Read: int64(len(data))},
		{Method: http.MethodGet, Key: "a/large", Writer: "writer", Read: 10},
	}
	if got := meter.Take(); !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}

	must(writer.Delete(ctx, "a/claim"))
	if names, err := reader.List(ctx, ""); err != nil || !slices.Equal(names, []string{"a/large"}) {
		t.Errorf("the listing is %q (%v)", names, err)
	}
}
