// Package kafka connects topologies to Apache Kafka. [Parse] parses an address such as
// kafka://127.0.0.1:9092/posts. [Spout] reads from that address, and [Bolt] writes to it. docs/kafka.md lists
// the options and the guarantees. For Avro and Protobuf values, see package schema.
package kafka
