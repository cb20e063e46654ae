//go:build integration

package components_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/components"
	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/registrytest"
)

// Rows go to Kafka as Avro with a registry, on to another topic as Protobuf with a file, and then to a file.
func TestSchemasAndHeadersThroughKafka(t *testing.T) {
	broker, schemas := must(kafkatest.Start()), registrytest.Start(t)
	defer broker.Close()
	for _, topic := range []string{"sales", "copies"} {
		if err := broker.CreateTopic(topic, 1); err != nil {
			t.Fatal(err)
		}
	}
	r := newRig(t, `{"name": "kite", "price": 12.5, "at": "2026-03-01T12:00:00Z", "trace": "t1"}
{"name": "rope", "price": "a lot", "at": "2026-03-01T12:00:00Z"}
`)
	r.resource("sale.avsc", saleSchema)
	r.resource("sale.proto", `syntax = "proto3"; import "google/protobuf/timestamp.proto";
		message Sale { string name = 1; string price = 2; google.protobuf.Timestamp at = 3; }`)
	classes := registry.New()
	components.Register(classes)
	for i, text := range []string{`
spouts: [{id: in, use: file-source, path: "${here}/in"}]
bolts:
- {id: rows, use: json, from: in, fields: [name, price, at, trace], types: {at: time}}
- {id: out, use: kafka-sink, from: rows, address: "KAFKA/sales?transactional", key: name, headers: {trace-id: trace},
   format: avro, schema: sale.avsc, registry: "REGISTRY", fields: [name, price, at]}`, `
spouts: [{id: in, use: kafka-source, address: "KAFKA/sales?end=now&headers"}]
bolts:
- {id: rows, use: avro, from: in, registry: "REGISTRY", fields: [name, price, at], keep: [key, headers]}
- {id: out, use: kafka-sink, from: rows, address: "KAFKA/copies?headers", key: key, headers: [price],
   format: protobuf, schema: sale.proto, fields: [name, price, at]}`, `
spouts: [{id: in, use: kafka-source, address: "KAFKA/copies?end=now&headers"}]
bolts:
- {id: rows, use: protobuf, from: in, schema: sale.proto, fields: {sale: .}, keep: [key, headers]}
- {id: out, use: file-sink, from: rows, path: "${here}/out"}`,
	} {
		text = strings.NewReplacer("KAFKA", "kafka://"+broker.Addr, "REGISTRY", schemas.URL).Replace(text)
		file := must(flux.Load(r.write("t.yaml", "config: {topology.guarantee: exactly-once}"+text), classes, flux.Options{}))
		options := r.options()
		if i > 0 {
			options.DataDir = t.TempDir()
		}
		if err := worker.Run(t.Context(), must(classes.Build(file.Topology, file.Resources)), options); err != nil {
			t.Fatal(err)
		}
	}
	r.same(r.lines("out"), `{"sale":{"at":"2026-03-01T12:00:00Z","name":"kite","price":"12.50"},"key":"kite","headers":{"price":"12.50","trace-id":"t1"}}`)
	r.rejected(`avro: field "price": "a lot" is not a decimal number`)
	if all := schemas.Schemas(); len(all) != 1 || all[0].Subject != "sales-value" {
		t.Errorf("the registry has %v, want one schema of sales-value", all)
	}
}
