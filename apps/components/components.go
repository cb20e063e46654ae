// Package components holds the built-in components that YAML files and Thrift clients can use by name.
// docs/yaml.md is the manual.
package components

import "github.com/gust-stream/gust/core/registry"

// These are the classes that other components look for in a topology.
const (
	fileSourceClass = "file-source"
	stdinClass      = "stdin"
	fileSinkClass   = "file-sink"
	jsonClass       = "json"
	csvClass        = "csv"
	regexClass      = "regex"
	lookupClass     = "postgres-lookup"
	mapClass        = "map"
	windowClass     = "window"
	tableClass      = "table"
	topClass        = "top"
)

// Register adds the built-in components to a registry. A program's own component of the same name wins.
func Register(r *registry.Registry) {
	builtIn := registry.New()
	registerAll(builtIn)
	r.AddDefaults(builtIn)
}

func registerAll(r *registry.Registry) {
	registry.Spout(r, fileSourceClass, "Reads the rows of files. Emits source, line, text, layout and fault.", fileSource)
	registry.Spout(r, stdinClass, "Reads the rows of standard input, as file-source does.", stdin)
	registry.Spout(r, "drpc-in", "Takes the calls of a DRPC function. Emits args and return-info.", drpcIn)
	registry.Spout(r, "drpc-query", "Serves a DRPC function that reads a table, a top or a shell bolt's state.", drpcQuery)

	registry.Bolt(r, jsonClass, "Parses a JSON object into fields.", parseJSON)
	registry.Bolt(r, csvClass, "Parses a row of CSV or TSV into fields.", parseCSV)
	registry.Bolt(r, regexClass, "Parses text into the named groups of a regular expression.", parseRegex)
	registry.Bolt(r, "filter", "Passes on the tuples for which an expression is true.", filter)
	registry.Bolt(r, mapClass, "Computes fields by expression, and picks those to pass on.", mapFields)
	registry.Bolt(r, "event-time", "Sets watermarks from the time in a field, so that windows can close. Adds event_watermark.", eventTime)
	registry.Bolt(r, windowClass, "Aggregates each key in windows. Emits the key, window_start, window_end and the aggregates.", windows)
	registry.Bolt(r, tableClass, "Keeps a row for each key, for drpc-query. Emits the row at each change.", table)
	registry.Bolt(r, topClass, "Keeps each key's best tuples, for drpc-query. Emits them with their rank when the window or the input ends.", top)
	registry.Bolt(r, lookupClass, "Adds the columns of matching rows in PostgreSQL, through a cache.", postgresLookup)

	registry.Bolt(r, "drpc-out", "Answers the calls of drpc-in.", drpcOut)
	registry.Bolt(r, fileSinkClass, "Appends a row to a file for each tuple.", fileSink)
	registry.Bolt(r, "stdout", "Prints a row for each tuple.", stdout)
	registry.Bolt(r, "log-info", "Writes each tuple to the log, as Flux's LogInfoBolt does.", logInfo)
	registry.Bolt(r, "postgres-upsert", "Inserts or updates a row in PostgreSQL for each tuple, in batches.", postgresUpsert)

	registerKafka(r)
	registerJoins(r)
	registerDedupe(r)
	registerLookups(r)
}
