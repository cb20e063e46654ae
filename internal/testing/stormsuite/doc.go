// Package stormsuite tests that Gust runs Storm's Java topologies as Storm does.
//
// The folder topologies is built against Storm alone, into one jar. Each topology runs on two
// workers, and each worker is killed once while input flows. The results of each feature are a
// set of lines, which must equal a plain computation.
//
//	go test -tags heavy ./internal/testing/stormsuite                 # on Gust
//	go test -tags heavy ./internal/testing/stormsuite -storm          # also on real Storm
//	go test -tags heavy ./internal/testing/stormsuite -run /Gust/core # one topology
//
// The flag -keep DIR keeps the jar, the results and Storm's logs, and -update writes the table
// of features into docs/storm.md.
package stormsuite
