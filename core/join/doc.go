// Package join pairs the tuples of two streams by key and event time.
//
//   - [Interval] pairs tuples that are close to each other in time.
//   - [Window] pairs tuples that are in the same window.
//   - [Table] pairs each tuple with the row that a changing table had at its time.
//
// Subscribe the bolt to each input with [core.Fields], which gives the key. The fields may have different
// names. A key that contains a null matches nothing, as in SQL.
//
// Both inputs need watermarks, from [window.Assign] or a spout. Tuples wait in keyed
// state until the watermarks have passed them, so the results do not depend on which
// input is ahead. A join waits for an input that stalls, unless [Input.SkipIdle] is set.
package join
