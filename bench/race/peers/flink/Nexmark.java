package race;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.legacy.SinkFunctionProvider;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsSourceWatermark;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import race.NexmarkEvents.Kind;

/** Runs one of Nexmark's queries. This is the connector that joins its tables to the source and the sink. */
@SuppressWarnings("deprecation") // See NexmarkSink.
final class Nexmark implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    private final NexmarkQueries.Query query;
    private final NexmarkSource source;
    private final long freshMillis;
    /** All tables read this one stream, so each event is generated once. */
    private DataStream<RowData> events;

    Nexmark(NexmarkQueries.Query query, long length, long freshMillis) {
        this.query = query;
        this.freshMillis = freshMillis;
        source = new NexmarkSource(length, Stream.of(Kind.values()).filter(query::reads).toList());
    }

    /** The input is QUERY,EVENTS,FRESH, as in jobs/nexmark.go. */
    static void define(StreamExecutionEnvironment env, String input) {
        String[] parts = input.split(",");
        new Nexmark(NexmarkQueries.ALL.get(parts[0]), Long.parseLong(parts[1]), Long.parseLong(parts[2])).addTo(env);
    }

    void addTo(StreamExecutionEnvironment env) {
        var tables = StreamTableEnvironment.create(env);
        tables.registerCatalog("nexmark", new GenericInMemoryCatalog("nexmark") {
            @Override
            public Optional<Factory> getFactory() {
                return Optional.of(Nexmark.this);
            }
        });
        tables.useCatalog("nexmark");
        source.kinds().forEach(kind -> tables.executeSql(query.declare(kind)));
        Table results = tables.sqlQuery(query.sql());
        // The columns allow nulls, so that Flink adds no operator to check for them.
        var columns = Schema.newBuilder();
        results.getResolvedSchema().getColumns().forEach(column -> columns.column(column.getName(), column.getDataType().nullable()));
        tables.createTable("results", TableDescriptor.forConnector(factoryIdentifier()).schema(columns.build()).build());
        tables.createStatementSet().add(results.insertInto("results")).attachAsDataStream();
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        String name = context.getObjectIdentifier().getObjectName();
        return new EventTable(source.kinds().stream().filter(kind -> kind.table.equals(name)).findAny().orElseThrow(), rowOf(context));
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        return new ResultTable(new NexmarkSink(rowOf(context), query.tied(), freshMillis));
    }

    private static RowType rowOf(Context context) {
        return (RowType) context.getPhysicalRowDataType().getLogicalType();
    }

    @Override
    public String factoryIdentifier() {
        return "nexmark";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    /** The filters are chained to the source. With object reuse, its rows of two kinds are thus never serialized as one type. */
    private DataStream<RowData> streamOf(StreamExecutionEnvironment env, Kind kind, RowType row) {
        if (events == null) {
            events = env.fromSource(source, WatermarkStrategy.noWatermarks(), "events", InternalTypeInfo.of(row));
        }
        if (source.kinds().equals(List.of(kind))) {
            return events;
        }
        int columns = kind.columns;
        return events.filter(event -> event.getArity() == columns).returns(InternalTypeInfo.of(row));
    }

    private final class EventTable implements ScanTableSource, SupportsSourceWatermark, DataStreamScanProvider {
        private final Kind kind;
        private final RowType row;

        EventTable(Kind kind, RowType row) {
            this.kind = kind;
            this.row = row;
        }

        @Override
        public DataStream<RowData> produceDataStream(ProviderContext context, StreamExecutionEnvironment env) {
            return streamOf(env, kind, row);
        }

        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
            return this;
        }

        @Override
        public ChangelogMode getChangelogMode() {
            return ChangelogMode.insertOnly();
        }

        @Override
        public boolean isBounded() {
            return false;
        }

        @Override
        public void applySourceWatermark() {}

        @Override
        public DynamicTableSource copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return kind.table;
        }
    }

    private record ResultTable(NexmarkSink sink) implements DynamicTableSink {
        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            return ChangelogMode.all();
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
            return SinkFunctionProvider.of(sink);
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "checksum";
        }
    }
}
