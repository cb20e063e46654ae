package suite;

import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.storm.bolt.JoinBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.IWindowedBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.topology.base.BaseWindowedBolt.Count;
import org.apache.storm.topology.base.BaseWindowedBolt.Duration;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.windowing.TupleWindow;

/**
 * Turns each number into a burst of tuples for the windows of the same worker. A kill takes the sender and its windows
 * together, so no burst is cut, and the windows have the same contents whatever is replayed.
 */
@SuppressWarnings("serial")
final class Windows {
    /** Each burst has a second of event time to itself. */
    private static final AtomicLong CLOCK = new AtomicLong(1_000_000);
    /** This offset only moves the watermark past the others. */
    private static final int LAST = 900;

    private Windows() {}

    static void add(TopologyBuilder builder, Folder folder) {
        // The last burst stays in the windows, and so times out again and again. A spout of its own keeps that from the rest.
        builder.setSpout("seeds", new Numbers(folder));
        builder.setBolt("bursts", new Step((input, output, context) -> {
            int n = input.getInteger(0);
            long start = CLOCK.addAndGet(1000);
            for (int offset : new int[] {10, 110, 90, 150, 130, LAST}) {
                output.emit(new Values(n, offset, start + offset));
            }
            output.emit("left", new Values(n, "a" + n));
            output.emit("right", new Values(n, "b" + n));
            output.emit("left", new Values(-1 - n, "c" + n));
            output.emit("right", new Values(n, "d" + n));
        }, "n", "offset", "time").withStream("left", "id", "x").withStream("right", "id", "y"), 2).shuffleGrouping("seeds");

        add(builder, folder, "tumbling", new Contents().withTumblingWindow(Count.of(3)));
        add(builder, folder, "sliding", new Contents().withWindow(Count.of(4), Count.of(2)));
        add(builder, folder, "event-time", new Contents().withTumblingWindow(Duration.of(100)).withTimestampField("time")
            .withLag(Duration.of(50)).withWatermarkInterval(Duration.of(100)));
        JoinBolt join = new JoinBolt(JoinBolt.Selector.STREAM, "left", "id").leftJoin("right", "id", "left").select("x,y");
        builder.setBolt("join", join.withTumblingWindow(Count.of(4)), 2)
            .localOrShuffleGrouping("bursts", "left").localOrShuffleGrouping("bursts", "right");
        builder.setBolt("join-sink", Step.sink(folder, "join")).shuffleGrouping("join");
    }

    private static void add(TopologyBuilder builder, Folder folder, String feature, IWindowedBolt bolt) {
        builder.setBolt(feature, bolt, 2).localOrShuffleGrouping("bursts");
        builder.setBolt(feature + "-sink", Step.sink(folder, feature)).shuffleGrouping(feature);
    }

    /** Emits the offsets in each window that lies within one burst. */
    private static final class Contents extends BaseWindowedBolt {
        private transient OutputCollector collector;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector output) {
            collector = output;
        }

        @Override
        public void execute(TupleWindow window) {
            List<Tuple> tuples = window.get();
            boolean oneBurst = tuples.stream().map(tuple -> tuple.getLong(2) / 1000).distinct().count() == 1;
            // A task's first sliding window is half full, and which number is first is left to chance.
            boolean opening = window.getNew().size() == 2 && tuples.size() == 2 && getTimestampExtractor() == null;
            if (oneBurst && !opening && tuples.get(0).getInteger(1) != LAST) {
                collector.emit(new Values(tuples.get(0).getInteger(0), tuples.stream().map(t -> t.getInteger(1)).toList().toString()));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "offsets"));
        }
    }
}
