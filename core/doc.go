// Package core is the API that a topology's author imports.
//
// A [Topology] is a graph of spouts, which emit tuples, and bolts, which process
// them and may emit more. Each component runs as one or more tasks, and a
// [Grouping] says which task of a bolt gets each tuple.
//
// Most bolts are a function: see [Func], [Keyed] and [Sink]. The fields of a Go
// struct are the fields of the stream, emits anchor themselves to the input,
// returning nil acks it and an error fails it. Those three are built on the
// general form, [BoltSpec], whose Open gets a [Task] and returns the hooks that
// the bolt wants.
//
// All hooks of a task run on one goroutine, one at a time, so they need no locks.
//
// # Packages for authors
//
// These packages are for people who write topologies:
//
//   - core, with core/window, core/join, core/dedupe and core/lookup for operators.
//   - core/connectors/..., for files, Kafka, PostgreSQL, Redis, HTTP and schemas.
//   - core/multilang and core/jvm, for components in other languages.
//   - core/registry, core/flux and apps/components, for YAML files and the components that they name.
//   - drpc, to call and serve functions.
//   - cmd/launch, whose Main runs a topology or submits it to a cluster.
//   - core/worker, to run a topology inside a program that has its own flags and signals.
//   - core/coretest, to test a topology.
//   - apps/trending and apps/reach, the built-in applications.
//
// Every other package is Gust's own machinery. What it exports keeps working, but it gets
// no new functions or types.
package core
