package suite;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.FailedException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;

/** Builds tuple trees that end in each possible way, and records what their spouts hear. */
@SuppressWarnings("serial")
final class Trees {
    private static final long TIMEOUT_MILLIS = Main.TIMEOUT_SECS * 1000L;
    /** Storm notices a time-out after one to two times its length, so only a reset lets a tree live this long. */
    private static final long HOLD_MILLIS = 2 * TIMEOUT_MILLIS + 500;

    private Trees() {}

    static void add(TopologyBuilder builder, Folder folder) {
        Map<String, String> outcomes = Map.of("ack", "acked", "fail", "failed", "anchors", "failed", "unanchored", "acked",
            "timeout", "timed out", "reset", "acked");
        BaseRichBolt middle = new Middle();
        outcomes.forEach((feature, outcome) -> {
            builder.setSpout(feature, new Listener(folder, feature, outcome));
            builder.setBolt(feature + "-middle", middle).shuffleGrouping(feature);
        });
        builder.setBolt("accept", new Step((input, output, context) -> { }), 2).allGrouping("ack-middle");
        builder.setBolt("refuse", new Step((input, output, context) -> {
            throw new FailedException();
        })).shuffleGrouping("fail-middle").shuffleGrouping("anchors-middle").shuffleGrouping("unanchored-middle");
    }

    /** Emits each number until it has the expected outcome. A kill can fail any tree, but never ack one, so every ack is recorded. */
    private static final class Listener extends Numbers {
        private final String feature;
        private final String expected;
        private final Map<Object, Long> emitted = new HashMap<>();

        Listener(Folder folder, String feature, String expected) {
            super(folder);
            this.feature = feature;
            this.expected = expected;
        }

        @Override
        void emitting(int n) {
            emitted.put(n, System.currentTimeMillis());
        }

        @Override
        public void ack(Object n) {
            finish(n, "acked");
        }

        @Override
        public void fail(Object n) {
            // The margin allows for the delay of Storm's own timer.
            String outcome = System.currentTimeMillis() - emitted.get(n) < TIMEOUT_MILLIS * 3 / 4 ? "failed" : "timed out";
            if (outcome.equals(expected)) {
                finish(n, outcome);
            } else {
                super.fail(n);
            }
        }

        private void finish(Object n, String outcome) {
            folder.record(feature, n + " " + outcome);
            super.ack(n);
        }
    }

    /** Treats each tuple as the name of its spout says. */
    private static final class Middle extends BaseRichBolt {
        private final List<Tuple> pair = new ArrayList<>();
        private final Map<Tuple, Long> held = new HashMap<>();
        private transient OutputCollector collector;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector output) {
            collector = output;
        }

        @Override
        public void execute(Tuple input) {
            if (TupleUtils.isTick(input)) {
                held.keySet().forEach(collector::resetTimeout);
                List<Tuple> ripe = held.keySet().stream().filter(t -> System.currentTimeMillis() - held.get(t) > HOLD_MILLIS).toList();
                ripe.forEach(collector::ack);
                ripe.forEach(held::remove);
                return;
            }
            Values n = new Values(input.getValue(0));
            switch (input.getSourceComponent()) {
                case "timeout" -> { }
                case "reset" -> held.put(input, System.currentTimeMillis());
                case "unanchored" -> {
                    collector.emit(n);
                    collector.ack(input);
                }
                case "anchors" -> {
                    pair.add(input);
                    if (pair.size() == 2) {
                        collector.emit(pair, n);
                        pair.forEach(collector::ack);
                        pair.clear();
                    }
                }
                default -> {
                    collector.emit(input, n);
                    collector.ack(input);
                }
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return Map.of(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
        }
    }
}
