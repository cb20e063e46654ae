package race;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * Word count, with every word anchored to its line.
 *
 * <p>Storm never flushes a batch of tuples from other workers before it is full, so the last counts would wait for ever. With
 * batches, an idle spout therefore sends an empty line each millisecond, as the rest of an endless stream would push them through.
 */
final class Words {
    private Words() {}

    static StormTopology define(String corpus, int tasks) {
        var t = new TopologyBuilder();
        t.setSpout("lines", new Lines(corpus), tasks);
        t.setBolt("split", new Split(), tasks).localOrShuffleGrouping("lines");
        t.setBolt("count", new Count(), tasks).fieldsGrouping("split", new Fields("word")).allGrouping("split", "filler");
        return t.createTopology();
    }

    static final class Lines extends BaseRichSpout {
        private final String corpus;
        private transient String[] lines;
        private transient SpoutOutputCollector out;
        private transient Position position;
        private boolean fills;
        private long filledAt;

        Lines(String corpus) {
            this.corpus = corpus;
        }

        @Override
        public void open(Map<String, Object> settings, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
            lines = Referee.corpus(corpus);
            position = new Position(context.getThisTaskIndex(), context.getComponentTasks("lines").size());
            fills = ((Number) settings.getOrDefault("topology.producer.batch.size", 1)).intValue() > 1;
            Referee.joinAs("@source");
        }

        @Override
        public void nextTuple() {
            long line = position.take(Referee.until);
            if (line >= 0) {
                send(line);
            } else if (fills && filledAt != System.currentTimeMillis()) {
                filledAt = System.currentTimeMillis();
                out.emit(new Values(""), "filler");
            }
        }

        @Override
        public void fail(Object line) {
            if (line instanceof Long number) {
                send(number);
            }
        }

        private void send(long line) {
            out.emit(new Values(lines[(int) (line % lines.length)]), line);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("line"));
        }
    }

    static final class Split extends BaseBasicBolt {
        @Override
        public void execute(Tuple line, BasicOutputCollector out) {
            if (line.getString(0).isEmpty()) {
                out.emit("filler", new Values());
            } else {
                Text.words(line.getString(0), word -> out.emit(new Values(word)));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("word"));
            declarer.declareStream("filler", new Fields());
        }
    }

    static final class Count extends BaseBasicBolt {
        private final Map<String, long[]> counts = new HashMap<>();
        private int taken;

        @Override
        public void prepare(Map<String, Object> settings, TopologyContext context) {
            Referee.joinAs("@counter");
        }

        @Override
        public void execute(Tuple word, BasicOutputCollector out) {
            if (word.size() == 0) {
                return;
            }
            long count = ++counts.computeIfAbsent(word.getString(0), ignored -> new long[1])[0];
            if (count >= Referee.at) {
                Referee.say(word.getString(0), count);
            }
            if (++taken % Referee.PROGRESS_STEP == 0) {
                Referee.say("@counted", Referee.PROGRESS_STEP);
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
