//go:build integration

package nimbus_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/simcluster"
)

func TestAUsedUploadLeavesTheInboxAndCanBeSubmittedAgain(t *testing.T) {
	r := start(t, nimbus.Config{})
	r.join(simcluster.Machine{ID: "a", Slots: 8})
	jar := r.upload(r.zipped(zip.FileHeader{Name: "resources/a"}, "from Storm's client"))
	own := r.upload(r.zipped(zip.FileHeader{Name: "resources/a"}, "from Gust's client"))
	submitJar := func(name string) error { return r.storm().SubmitTopology(t.Context(), name, jar, "{}", stormGraph()) }
	submitOwn := func(name string) error { return r.submit(protocol.Submission{Topology: wordCount(name), Archive: own}) }
	if submitJar("not/a/name") == nil || r.files("inbox") != 2 {
		t.Fatalf("a bad name was accepted, or its upload is gone: %d files are left", r.files("inbox"))
	}
	for _, name := range []string{"first", "second"} {
		r.must(submitJar(name + "-jar"))
		r.must(submitOwn(name + "-own"))
		if left := r.files("inbox"); left != 0 {
			t.Fatalf("the inbox still has %d files", left)
		}
	}
	jarCode, ownCode := r.describe("first-jar").Launch.Archive, r.describe("first-own").Launch.Archive
	if r.describe("second-jar").Launch.Archive != jarCode || r.describe("second-own").Launch.Archive != ownCode || jarCode == ownCode {
		t.Error("a second submission did not get its upload's code")
	}
	r.refused(r.submit(protocol.Submission{Topology: wordCount("other"), Program: own}), protocol.Invalid, "submitted as a topology's archive")

	// The jar's topologies go first, so the sweep that removes the other code has seen the jar unused.
	for _, name := range []string{"first-jar", "second-jar", "first-own", "second-own"} {
		r.kill(name)
	}
	r.until("the unused code is removed", func() bool {
		_, err := os.Stat(filepath.Join(r.config.Dir, "blobs/code", ownCode.SHA256))
		return err != nil
	})
	r.refused(submitOwn("third-own"), protocol.Invalid, "upload the file again")
	r.must(submitJar("third-jar"))
	if r.files("blobs/code") != 1 {
		t.Error("the jar's code is gone")
	}
}
