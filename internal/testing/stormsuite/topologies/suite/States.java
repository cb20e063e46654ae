package suite;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.spout.CheckPointState;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.streams.Pair;
import org.apache.storm.streams.Stream;
import org.apache.storm.streams.StreamBuilder;
import org.apache.storm.streams.operations.mappers.ValueMapper;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.topology.base.BaseStatefulWindowedBolt;
import org.apache.storm.topology.base.BaseWindowedBolt.Count;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.windowing.TupleWindow;

/**
 * Keeps the numbers in each kind of state, and reports each gate below which the state has them all. A count alone would
 * not do, since replays could make up for a loss.
 */
@SuppressWarnings("serial")
final class States {
    private States() {}

    static StormTopology bolts(Folder folder, Config conf) {
        conf.put(Config.TOPOLOGY_STATE_CHECKPOINT_INTERVAL, 200);
        // Storm needs the first for checkpoints that cross workers, and the second for persistent windows on Java 17.
        conf.registerSerialization(CheckPointState.Action.class);
        conf.put(Config.TOPOLOGY_WORKER_CHILDOPTS,
            "--add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED");
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("numbers", new Numbers(folder));
        builder.setBolt("count", new Counter(), 2).fieldsGrouping("numbers", new Fields("key"));
        builder.setBolt("count-sink", Step.sink(folder, "state")).shuffleGrouping("count");
        builder.setSpout("events", new Numbers(folder));
        builder.setBolt("window", new Window(folder).withPersistence().withWindow(Count.of(100_000), Count.of(1))).globalGrouping("events");
        return builder.createTopology();
    }

    static StormTopology streams(Folder folder) {
        StreamBuilder builder = new StreamBuilder();
        Stream<Integer> numbers = builder.newStream(new Numbers(folder), new ValueMapper<Integer>(0));
        numbers.filter(n -> n % 2 == 0).repartition(2).flatMap(n -> List.of(n, n + 1000)).map(n -> "#" + n)
            .forEach(text -> folder.record("streams", text));
        builder.newStream(new Numbers(folder), new ValueMapper<Integer>(0)).mapToPair(n -> Pair.of(Numbers.key(n), n))
            .updateStateByKey("", (seen, n) -> seen + "<" + n + ">").toPairStream()
            .forEach(pair -> complete(pair.getFirst(), n -> pair.getSecond().contains("<" + n + ">"))
                .forEach(gate -> folder.record("streams-state", pair.getFirst() + " below " + gate)));
        return builder.build();
    }

    /** Returns the gates below which all numbers of a key are present. A null key stands for all keys. */
    private static IntStream complete(String key, IntPredicate present) {
        int missing = IntStream.iterate(0, n -> n + 1).filter(n -> key == null || Numbers.key(n).equals(key))
            .filter(present.negate()).findFirst().orElseThrow();
        return IntStream.rangeClosed(1, missing / Folder.STEP).map(step -> step * Folder.STEP);
    }

    private static final class Counter extends BaseStatefulBolt<KeyValueState<String, Integer>> {
        private transient KeyValueState<String, Integer> state;
        private transient OutputCollector collector;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector output) {
            collector = output;
        }

        @Override
        public void initState(KeyValueState<String, Integer> restored) {
            state = restored;
        }

        @Override
        public void execute(Tuple input) {
            String key = input.getString(1);
            int count = state.get(key, 0) + 1;
            state.put(key, count);
            state.put("seen " + input.getInteger(0), 1);
            complete(key, n -> state.get("seen " + n) != null)
                .forEach(gate -> collector.emit(input, new Values(key, gate, Math.min(count, gate / Numbers.KEYS))));
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("key", "gate", "at-least"));
        }
    }

    private static final class Window extends BaseStatefulWindowedBolt<KeyValueState<String, Integer>> {
        private final Folder folder;

        Window(Folder folder) {
            this.folder = folder;
        }

        @Override
        public void initState(KeyValueState<String, Integer> restored) {}

        @Override
        public void execute(TupleWindow window) {
            BitSet present = new BitSet();
            window.getIter().forEachRemaining(tuple -> present.set(tuple.getInteger(0)));
            complete(null, present::get).forEach(gate -> folder.record("persistent-window", "below " + gate));
        }
    }
}
