package suite;

import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.hooks.BaseTaskHook;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.BoltFailInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.metric.api.IMetricsConsumer;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.IErrorReporter;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerUserContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;

/** Records the calls that the system makes around the tuples: hooks, ticks, activation and shutdown. */
@SuppressWarnings("serial")
public final class Lifecycle {
    private Lifecycle() {}

    static void add(TopologyBuilder builder, Folder folder, Config conf) {
        conf.put(Config.TOPOLOGY_WORKER_CHILDOPTS, "-Dsuite.option=given");
        conf.put("suite.setting", "of the topology");
        builder.addWorkerHook(new WorkerHook(folder));
        builder.setSpout("watched", new WatchedSpout(folder));
        builder.setBolt("watcher", new WatchedBolt(folder), 2).fieldsGrouping("watched", new Fields("n"))
            .addConfiguration(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1).addConfiguration("suite.setting", "of the bolt");
    }

    private static final class WatchedSpout extends Numbers {
        private boolean active;
        private boolean paused;

        WatchedSpout(Folder folder) {
            super(folder);
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector output) {
            super.open(conf, context, output);
            context.addTaskHook(new TaskHook(folder, "spout"));
            folder.record("settings", "spout: " + conf.get("suite.setting"));
        }

        @Override
        public void activate() {
            active = true;
            folder.record("activation", paused ? "activated again" : "activated");
        }

        @Override
        public void deactivate() {
            active = false;
            paused = !folder.read("pause").isEmpty();
            if (paused) {
                folder.record("activation", "deactivated");
            }
        }

        @Override
        public void nextTuple() {
            if (!active) {
                folder.record("activation", "asked for a tuple while inactive");
            }
            super.nextTuple();
        }

        @Override
        public void ack(Object n) {
            // Storm calls the hook after this method, so progress is not kept: a kill between the two would lose the hook's line.
        }

        @Override
        public void close() {
            folder.record("shutdown", "spout closed");
        }
    }

    /** Fails each number the first time that it sees it. */
    private static final class WatchedBolt extends BaseRichBolt {
        private final Folder folder;
        private final Set<Integer> seen = new HashSet<>();
        private transient OutputCollector collector;
        private transient TopologyContext context;

        WatchedBolt(Folder folder) {
            this.folder = folder;
        }

        @Override
        @SuppressWarnings("deprecation")
        public void prepare(Map<String, Object> conf, TopologyContext taskContext, OutputCollector output) {
            collector = output;
            context = taskContext;
            context.addTaskHook(new TaskHook(folder, "bolt"));
            context.registerCounter("suiteCounter").inc(7);
            context.registerGauge("suiteGauge", () -> folder.gate());
            context.registerMetric("suiteOld", () -> 42, 1);
            folder.record("settings", "bolt: " + conf.get("suite.setting"));
            folder.record("settings", "JVM: " + System.getProperty("suite.option"));
            collector.reportError(new IllegalStateException("reported on purpose"));
        }

        @Override
        public void execute(Tuple input) {
            if (TupleUtils.isTick(input)) {
                folder.record("ticks", input.getSourceComponent() + " " + input.getSourceTask() + " " + input.getSourceStreamId() + " "
                    + input.getValues() + " at " + context.getThisTaskIndex() + " after " + settled());
                return;
            }
            int n = input.getInteger(0);
            folder.record("worker-hook", n + " " + context.getResource("greeting"));
            folder.record("context", n + " from " + context.getComponentId(input.getSourceTask()) + "/" + input.getSourceStreamId()
                + " " + input.getFields().toList() + " to " + context.getThisComponentId());
            if (seen.add(n)) {
                collector.fail(input);
            } else {
                collector.ack(input);
            }
        }

        /** Returns the last gate at which the test waits for all results. At the others a task may be dead. */
        private int settled() {
            int steps = folder.gate() / Folder.STEP;
            return Math.max(1, steps - (steps + 1) % 2) * Folder.STEP;
        }

        @Override
        public void cleanup() {
            folder.record("shutdown", "bolt cleaned up");
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }

    private static final class TaskHook extends BaseTaskHook {
        private final Folder folder;
        private final String owner;

        TaskHook(Folder folder, String owner) {
            this.folder = folder;
            this.owner = owner;
        }

        @Override
        public void emit(EmitInfo info) {
            if (!info.stream.startsWith("__")) {
                folder.record("task-hook", "emit " + info.values.get(0));
            }
        }

        @Override
        public void spoutAck(SpoutAckInfo info) {
            folder.record("task-hook", "spoutAck " + info.messageId);
        }

        @Override
        public void spoutFail(SpoutFailInfo info) {
            folder.record("task-hook", "spoutFail");
        }

        @Override
        public void boltExecute(BoltExecuteInfo info) {
            if (info.tuple.getSourceComponent().equals("watched")) {
                folder.record("task-hook", "boltExecute " + info.tuple.getValue(0));
            }
        }

        @Override
        public void boltAck(BoltAckInfo info) {
            folder.record("task-hook", "boltAck " + info.tuple.getValue(0));
        }

        @Override
        public void boltFail(BoltFailInfo info) {
            folder.record("task-hook", "boltFail " + info.tuple.getValue(0));
        }

        @Override
        public void cleanup() {
            folder.record("shutdown", owner + "'s hook cleaned up");
        }
    }

    private static final class WorkerHook extends BaseWorkerHook {
        private final Folder folder;

        WorkerHook(Folder folder) {
            this.folder = folder;
        }

        @Override
        public void start(Map<String, Object> conf, WorkerUserContext context) {
            context.setResource("greeting", "hello");
        }

        @Override
        public void shutdown() {
            folder.record("shutdown", "worker hook shut down");
        }
    }

    /** Records the bolt's metrics on Storm. On Gust the test reads them from Prometheus's page. */
    public static final class Consumer implements IMetricsConsumer {
        private Folder folder;

        @Override
        public void prepare(Map<String, Object> conf, Object path, TopologyContext context, IErrorReporter reporter) {
            folder = new Folder((String) path);
        }

        @Override
        public void handleDataPoints(TaskInfo task, Collection<DataPoint> points) {
            points.stream().filter(point -> point.name.startsWith("suite"))
                .forEach(point -> folder.append("metrics", point.name + " " + point.value));
        }

        @Override
        public void cleanup() {}
    }
}
