import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.StatefulBoltExecutor;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The Java components of the tests, which declare their streams in Go. */
public class Parts {
    static final Logger LOG = LoggerFactory.getLogger("parts");

    /** Acks each tuple after its step. */
    abstract static class Step extends BaseRichBolt {
        transient OutputCollector out;
        transient TopologyContext context;
        transient Map<String, Object> config;

        @Override
        public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector out) {
            this.out = out;
            this.context = context;
            this.config = config;
        }

        abstract void step(Tuple in) throws Exception;

        @Override
        public void execute(Tuple in) {
            try {
                step(in);
            } catch (Exception e) {
                throw new RuntimeException(e);
            }
            out.ack(in);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }

    public static class Echo extends Step {
        @Override
        void step(Tuple in) {
            out.emit(in, in.getValues());
        }
    }

    /** Emits the value with its class, this task, and the task that Storm's fields grouping gives it. */
    public static class Inspect extends Step {
        @Override
        void step(Tuple in) {
            Object value = in.getValue(0);
            int tasks = context.getComponentTasks(context.getThisComponentId()).size();
            int storms = Math.floorMod(Arrays.deepHashCode(new Object[] {value}), tasks);
            out.emit(in, new Values(value, value == null ? "null" : value.getClass().getSimpleName(), context.getThisTaskIndex(), storms));
        }
    }

    /** Passes numbers on, and has its fault at the number 50, once for each marker file. */
    public static class Faulty extends Step {
        final String fault;
        final String marker;

        public Faulty(String fault, String marker) {
            this.fault = fault;
            this.marker = marker;
        }

        @Override
        void step(Tuple in) throws Exception {
            if (in.getLong(0) == 50 && !Files.exists(Path.of(marker))) {
                Files.createFile(Path.of(marker));
                switch (fault) {
                    case "throw" -> throw new IllegalStateException("planted");
                    case "thread" -> new Thread(() -> {
                        throw new IllegalStateException("planted");
                    }).start();
                    case "halt" -> Runtime.getRuntime().halt(3);
                    case "heap" -> LOG.info("{}", new long[1 << 28].length);
                    case "hang" -> LOG.info("hanging");
                    default -> new ProcessBuilder("sh", "-c", "kill -" + fault + " " + ProcessHandle.current().pid()).start();
                }
                new CountDownLatch(1).await();
            }
            out.emit(in, in.getValues());
        }
    }

    /** Reports an error for each tuple and fails it. */
    public static class Refuse extends Echo {
        @Override
        public void execute(Tuple in) {
            out.reportError(new IllegalArgumentException("refused"));
            out.fail(in);
        }
    }

    /** Keeps each tuple for longer than the time-out, and says so meanwhile. */
    public static class Patient extends Step {
        @Override
        void step(Tuple in) {
            for (int i = 0; i < 20 && in.getLong(0) == 0; i++) {
                Utils.sleep(100);
                out.resetTimeout(in);
            }
        }
    }

    /** Passes tuples on later from a thread of its own, which is interrupted all the while. */
    public static class Later extends Echo {
        transient BlockingQueue<Tuple> queue;

        @Override
        public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector out) {
            super.prepare(config, context, out);
            queue = new LinkedBlockingQueue<>();
            var thread = new Thread(() -> {
                while (true) {
                    Tuple in = queue.poll();
                    if (in == null) {
                        Thread.interrupted();
                        LockSupport.parkNanos(300_000_000);
                    } else {
                        Thread.currentThread().interrupt();
                        super.execute(in);
                    }
                }
            });
            thread.setDaemon(true);
            thread.start();
        }

        @Override
        public void execute(Tuple in) {
            queue.add(in);
        }
    }

    /** Answers a DRPC call with its argument in capitals, and fails the argument "bad". */
    public static class Shout extends Step {
        @Override
        void step(Tuple in) {
            if (in.getString(0).equals("bad")) {
                out.fail(in);
            } else {
                out.emit(in, new Values(in.getString(0).toUpperCase(), in.getValue(1)));
            }
        }
    }

    public static class Slow extends Step {
        @Override
        void step(Tuple in) {
            Utils.sleep(5);
        }
    }

    public static class Broken extends Echo {
        @Override
        public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector out) {
            throw new RuntimeException("cannot connect", new IOException("no database"));
        }
    }

    /** Emits an object that only this JVM can carry, with a key that most tuples share. */
    public static class Wrap extends Step {
        @Override
        void step(Tuple in) {
            out.emit(in, new Values(in.getLong(0) % 10 == 0 ? "rare" : "hot", new Object() {
                @Override
                public String toString() {
                    return "an object";
                }
            }));
        }
    }

    public static class Observed extends Step {
        @Override
        public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector out) {
            super.prepare(config, context, out);
            context.registerCounter("My.Counter").inc(7);
            context.registerGauge("broken", () -> 1 / config.size() / 0);
            context.registerMetric("old", () -> Map.of("a", 2), 1);
            out.reportError(new IllegalArgumentException("reported"));
            LOG.warn("heap {} property {} ratio {}", Runtime.getRuntime().maxMemory() >> 26, System.getProperty("port"), config.get("ratio"));
            System.out.println("on standard output");
            org.apache.logging.log4j.LogManager.getLogger("second").error("through {}", "Log4j 2");
            org.apache.log4j.Logger.getLogger("first").warn("through Log4j 1");
        }

        @Override
        void step(Tuple in) {}

        @Override
        public void cleanup() {
            LOG.info("cleaned up");
        }
    }

    /** Emits the numbers below a limit, and each again if it fails. It then blocks or idles. */
    public static class Numbers extends BaseRichSpout {
        final long limit;
        final boolean blocks;
        final Queue<Object> failed = new ArrayDeque<>();
        transient SpoutOutputCollector out;
        long next;
        long acked;
        long mostPending;

        public Numbers(Long limit, Boolean blocks) {
            this.limit = limit;
            this.blocks = blocks;
        }

        @Override
        public void open(Map<String, Object> config, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
        }

        @Override
        public void nextTuple() {
            Object number = failed.isEmpty() && next < limit ? (Object) next++ : failed.poll();
            if (number != null) {
                out.emit(new Values(number), number);
                mostPending = Math.max(mostPending, out.getPendingCount());
            }
            if (blocks && next == limit) {
                Utils.sleep(600_000);
            }
        }

        @Override
        public void ack(Object number) {
            if (++acked == limit) {
                LOG.info("all acked, most pending {}.", mostPending);
            }
        }

        @Override
        public void fail(Object number) {
            LOG.info("number failed: {}", number);
            failed.add(number);
        }

        @Override
        public void activate() {
            LOG.info("is activated");
        }

        @Override
        public void deactivate() {
            LOG.info("is deactivated");
        }

        @Override
        public void close() {
            LOG.info("closed after {} numbers.", next);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }

    /** Adds each number to a list that it changes in place, and emits the list's size. Zero only reads, and -1 halts the JVM once. */
    public static class Collect extends StatefulBoltExecutor<KeyValueState<String, List<Long>>> {
        public Collect(String marker) {
            super(new BaseStatefulBolt<KeyValueState<String, List<Long>>>() {
                transient OutputCollector out;
                transient KeyValueState<String, List<Long>> state;

                @Override
                public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector out) {
                    this.out = out;
                }

                @Override
                public void initState(KeyValueState<String, List<Long>> state) {
                    this.state = state;
                    if (state.get("seen") == null) {
                        state.put("seen", new ArrayList<>());
                        for (long i = 0; i < 5000; i++) { // These take several frames.
                            state.put("filler " + i, new ArrayList<>(List.of(i)));
                        }
                    }
                }

                @Override
                public void execute(Tuple in) {
                    if (in.getLong(0) > 0) {
                        state.get("seen").add(in.getLong(0));
                    } else if (in.getLong(0) < 0 && Path.of(marker).toFile().mkdir()) {
                        Runtime.getRuntime().halt(1);
                    }
                    for (long i = 0; i < 5000; i++) {
                        if (!List.of(i).equals(state.get("filler " + i))) {
                            throw new IllegalStateException("lost an entry");
                        }
                    }
                    out.emit(in, new Values((long) state.get("seen").size()));
                    out.ack(in);
                }
            });
        }
    }
}
