// Package file connects topologies to files.
//
// A [Source] reads rows: lines, JSON values, or the records of a CSV or TSV
// table, from files, globs and standard input. A file may be compressed with gzip or
// zstd, or be a zip archive, an .xlsx workbook or a Parquet file.
//
// A source only finds where each row ends, which is cheap. It leaves the parsing to bolts that run in parallel,
// where a [Table] can split a record into its cells. A source identifies a file by its contents, so it can follow
// and resume files through any rotation.
//
// A [Sink] appends a row to a file for each tuple.
package file
