package components

import (
	"cmp"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/postgres"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/internal/nearest"
)

type databaseOptions struct {
	URL   string `required:"true" doc:"the database's URL, such as postgres://user@127.0.0.1:5432/shop; the password comes from PGPASSWORD or ~/.pgpass"`
	Table string `required:"true" doc:"the table's name or schema.name, in its exact case"`
	Zone  string `doc:"the time zone of date, time and timestamp columns; by default, that of the parser before it, or UTC"`
}

func (o databaseOptions) table() (postgres.Table, error) {
	table, err := postgres.NewTable(o.URL, o.Table)
	if err != nil {
		return table, optionError("url", "%w", err)
	}
	return table, nil
}

// zone returns the zone of the columns that hold no instant. A tuple's time has lost the
// zone that it was parsed in, so the default comes from the topology, which every worker has.
func (o databaseOptions) zone(at *registry.Site) (*time.Location, error) {
	name := o.Zone
	if name == "" {
		zones := zonesBefore(at.Spec, at.ID)
		if len(zones) > 1 {
			return postgres.UnknownZone, nil
		}
		name = cmp.Or(zones...)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, optionError("zone", "%w", err)
	}
	return zone, nil
}

// fromFields reads a map from column to field.
func fromFields(at *registry.Site, option string, pairs registry.Pairs) (columns []postgres.Column, err error) {
	for _, p := range pairs {
		columns = append(columns, postgres.Column{Name: p.Name, Field: p.Value})
		err = cmp.Or(err, at.Need(option, p.Value))
	}
	return columns, err
}

type upsertOptions struct {
	databaseOptions
	Key     []string       `required:"true" doc:"the columns of the primary key, or of a unique index"`
	Columns registry.Pairs `doc:"columns, or a map from column to field; by default, the input's fields"`
	Version string         `doc:"a column that only grows: a row is never overwritten by one with a lower value"`
	Batch   int            `default:"500" doc:"the maximum number of rows in one transaction"`
}

func postgresUpsert(o upsertOptions, at *registry.Site) (core.BoltSpec, error) {
	if len(o.Columns) == 0 {
		for _, field := range without(at.Fields, passThrough...) {
			o.Columns = append(o.Columns, struct{ Name, Value string }{field, field})
		}
	}
	names := namesOf(o.Columns)
	if unknown := without(o.Key, names...); len(unknown) > 0 {
		return core.BoltSpec{}, &registry.Error{Option: "key", Err: nearest.Unknown("column", unknown[0], names)}
	}
	if o.Version != "" && !slices.Contains(names, o.Version) {
		return core.BoltSpec{}, &registry.Error{Option: "version", Err: nearest.Unknown("column", o.Version, names)}
	}
	table, tableErr := o.table()
	zone, zoneErr := o.zone(at)
	columns, err := fromFields(at, "columns", o.Columns)
	config := postgres.UpsertConfig{Columns: columns, Key: o.Key, Version: o.Version, Batch: o.Batch, Zone: zone}
	return postgres.Upsert(table, config), cmp.Or(tableErr, zoneErr, err)
}

type lookupOptions struct {
	databaseOptions
	Key     registry.Pairs `required:"true" doc:"the columns to match, or a map from column to field"`
	Fields  registry.Pairs `required:"true" doc:"the columns to add, or a map from field to column"`
	Missing string         `default:"keep" oneof:"keep,drop,reject" doc:"what happens to a tuple with no row: keep adds nulls, and reject makes a dead letter"`
	Cache   int            `default:"10000" doc:"how many keys each task caches, found or not"`
	TTL     time.Duration  `default:"1m" doc:"how long a key stays in the cache"`
}

func postgresLookup(o lookupOptions, at *registry.Site) (core.BoltSpec, error) {
	table, tableErr := o.table()
	zone, zoneErr := o.zone(at)
	key, err := fromFields(at, "key", o.Key)
	config := postgres.LookupConfig{
		Key: key, Pass: without(at.Fields, namesOf(o.Fields)...), Cache: o.Cache, TTL: o.TTL, Zone: zone,
		Missing: map[string]postgres.Missing{"keep": postgres.Keep, "drop": postgres.Drop, "reject": postgres.Reject}[o.Missing],
	}
	for _, f := range o.Fields {
		config.Add = append(config.Add, postgres.Column{Name: f.Value, Field: f.Name})
	}
	return postgres.Lookup(table, config), cmp.Or(tableErr, zoneErr, err)
}
