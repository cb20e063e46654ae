// Package file connects topologies to files.
//
// A [Source] reads rows: lines, JSON values, or the records of a CSV or TSV
// table, from files, globs and standard input. A file may be packed with gzip or
// zstd, or be a zip archive, an .xlsx workbook or a Parquet file.
//
// A source only finds where each row ends, which is cheap, and leaves the parsing
// to bolts that run in parallel; a [Table] splits a record into its cells there.
// It knows a file by its contents, so it follows and resumes files through any
// rotation.
package file
