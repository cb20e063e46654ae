package suite;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.redis.common.config.JedisPoolConfig;
import org.apache.storm.redis.common.mapper.RedisDataTypeDescription;
import org.apache.storm.redis.trident.state.RedisMapState;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentState;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.operation.builtin.FilterNull;
import org.apache.storm.trident.operation.builtin.MapGet;
import org.apache.storm.trident.operation.builtin.Sum;
import org.apache.storm.trident.spout.ITridentSpout;
import org.apache.storm.trident.testing.Split;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Counts and sums the numbers by key with Trident, exactly once, and answers calls from that state. */
@SuppressWarnings("serial")
final class Batches {
    private Batches() {}

    static StormTopology topology(Folder folder, Config conf) {
        conf.put(Config.TOPOLOGY_TRIDENT_BATCH_EMIT_INTERVAL_MILLIS, 100);
        JedisPoolConfig redis = Connectors.redis(conf);
        Fields key = new Fields("key");
        TridentTopology topology = new TridentTopology();
        Stream numbers = topology.newStream("numbers", new Ranges(folder)).parallelismHint(2)
            .shuffle().each(new Fields("n"), new Recorder(folder)).parallelismHint(2);
        // Storm's Count fails on the Integer that its own serializer reads back from Redis, so this sums ones.
        TridentState counts = numbers.groupBy(key)
            .persistentAggregate(RedisMapState.opaque(redis, hash("counts")), new Fields("one"), new Sum(), new Fields("count"))
            .parallelismHint(2);
        numbers.groupBy(key)
            .persistentAggregate(RedisMapState.transactional(redis, hash("sums")), new Fields("n"), new Sum(), new Fields("sum"))
            .parallelismHint(2);
        topology.newDRPCStream("total").each(new Fields("args"), new Split(), key).groupBy(key)
            .stateQuery(counts, key, new MapGet(), new Fields("count"))
            .each(new Fields("count"), new FilterNull())
            .aggregate(new Fields("count"), new Sum(), new Fields("total"));
        return topology.build();
    }

    private static RedisDataTypeDescription hash(String name) {
        return new RedisDataTypeDescription(RedisDataTypeDescription.RedisDataType.HASH, name);
    }

    private static final class Recorder extends BaseFilter {
        private final Folder folder;

        Recorder(Folder folder) {
            this.folder = folder;
        }

        @Override
        public boolean isKeep(TridentTuple tuple) {
            folder.record("trident", tuple.getInteger(0));
            return true;
        }
    }

    /** A transactional spout. Each batch is a range of numbers, which Trident keeps in ZooKeeper. */
    private record Ranges(Folder folder) implements ITridentSpout<List<Number>> {
        @Override
        public BatchCoordinator<List<Number>> getCoordinator(String id, Map<String, Object> conf, TopologyContext context) {
            return new BatchCoordinator<>() {
                @Override
                public List<Number> initializeTransaction(long txid, List<Number> previous, List<Number> current) {
                    int from = previous == null ? 0 : previous.get(1).intValue();
                    // What comes back from ZooKeeper is a kind of list that Kryo does not know.
                    return new ArrayList<>(current != null ? current : List.of(from, Math.min(from + 7, folder.gate())));
                }

                @Override
                public boolean isReady(long txid) {
                    return true;
                }

                @Override
                public void success(long txid) {}

                @Override
                public void close() {}
            };
        }

        @Override
        public Emitter<List<Number>> getEmitter(String id, Map<String, Object> conf, TopologyContext context) {
            int tasks = context.getComponentTasks(context.getThisComponentId()).size();
            return new Emitter<>() {
                @Override
                public void emitBatch(TransactionAttempt attempt, List<Number> range, TridentCollector collector) {
                    for (int n = range.get(0).intValue() + context.getThisTaskIndex(); n < range.get(1).intValue(); n += tasks) {
                        collector.emit(new Values(n, Numbers.key(n), 1));
                    }
                }

                @Override
                public void success(TransactionAttempt attempt) {}

                @Override
                public void close() {}
            };
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return new Config();
        }

        @Override
        public Fields getOutputFields() {
            return new Fields("n", "key", "one");
        }
    }
}
