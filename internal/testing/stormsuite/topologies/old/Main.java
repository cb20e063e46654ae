package old;

import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import suite.Folder;

/** A topology that is compiled against storm-core 1.2.4, whose methods take a raw Map. */
@SuppressWarnings({"rawtypes", "serial"})
public final class Main {
    private Main() {}

    public static void main(String[] args) throws Exception {
        Folder folder = new Folder(args[1]);
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("numbers", new Spout(folder));
        builder.setBolt("sink", new Sink(folder), 3).fieldsGrouping("numbers", new Fields("key"));
        Config conf = new Config();
        conf.setNumWorkers(2);
        conf.setMessageTimeoutSecs(4);
        StormSubmitter.submitTopology(args[0], conf, builder.createTopology());
    }

    /** Starts from the top in each new worker. */
    private static final class Spout extends BaseRichSpout {
        private final Folder folder;
        private final Queue<Integer> due = new ArrayDeque<>();
        private transient SpoutOutputCollector collector;
        private int next;

        Spout(Folder folder) {
            this.folder = folder;
        }

        @Override
        public void open(Map conf, TopologyContext context, SpoutOutputCollector output) {
            collector = output;
        }

        @Override
        public void nextTuple() {
            Utils.sleep(10);
            if (next < folder.gate()) {
                due.add(next++);
            }
            Integer n = due.poll();
            if (n != null) {
                collector.emit(new Values(n, "k" + n % 5), n);
            }
        }

        @Override
        public void fail(Object n) {
            due.add((Integer) n);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "key"));
        }
    }

    private static final class Sink extends BaseRichBolt {
        private final Folder folder;
        private transient OutputCollector collector;
        private int index;

        Sink(Folder folder) {
            this.folder = folder;
        }

        @Override
        public void prepare(Map conf, TopologyContext context, OutputCollector output) {
            collector = output;
            index = context.getThisTaskIndex();
        }

        @Override
        public void execute(Tuple input) {
            folder.record("old", input.getInteger(0) + " at " + index);
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
