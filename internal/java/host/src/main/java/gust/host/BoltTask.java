package gust.host;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.BoltFailInfo;
import org.apache.storm.serialization.KryoValuesDeserializer;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.IOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.topology.BasicBoltExecutor;
import org.apache.storm.topology.IBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.MessageId;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.tuple.Values;

/** A bolt's task. It executes the worker's batches, and is the bolt's collector for any thread. */
final class BoltTask extends HostedTask implements IOutputCollector {
    /** The latency that Storm gives hooks for a tuple that it has not timed. */
    private static final long NOT_TIMED = -1;

    private IBolt bolt;
    private KryoValuesDeserializer kryo;
    private int lastSender;
    private Queue<List<Object>> lastQueue;
    private long executed;
    private Tuple executing; // Only the task's own thread uses it.
    private final AtomicLong progress = new AtomicLong();

    // The outbox's lock guards the following fields.
    private final List<TupleImpl> parents = new ArrayList<>();
    private final Router.Anchoring anchoring = this::writeAnchors;
    private boolean warnedOfTrees;

    BoltTask(Topology topology, int id, Connection connection, ByteBuffer opening, Runnable wakeWorker) {
        super(topology, id, connection, opening, wakeWorker);
    }

    @Override
    void prepare(Object object) {
        bolt = object instanceof IBasicBolt basic ? new BasicBoltExecutor(basic) : (IBolt) object;
        bolt.prepare(config, context, new OutputCollector(this));
    }

    @Override
    void serve() throws IOException {
        while (true) {
            ByteBuffer frame = connection.read();
            int kind = frame.get();
            if (kind == Wire.CLOSE) {
                return;
            }
            outbox.begin();
            turn.lock();
            try {
                if (kind == Wire.TICK) {
                    execute(tick());
                } else if (kind == Wire.BATCHES) {
                    executeRows(frame);
                }
            } finally {
                progress.setOpaque(0);
                turn.unlock();
            }
            outbox.finish();
        }
    }

    private Tuple tick() {
        var period = new Values(config.get(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS));
        int task = (int) Constants.SYSTEM_TASK_ID;
        return new TupleImpl(topology.context, period, Constants.SYSTEM_COMPONENT_ID, task, Constants.SYSTEM_TICK_STREAM_ID);
    }

    private void executeRows(ByteBuffer rows) {
        boolean sample = rows.get() != 0;
        while (rows.hasRemaining() && !closing) {
            int sender = rows.getChar();
            Component.Input input = component.inputs.get(rows.getChar());
            MessageId anchors = Anchors.read(rows);
            if (anchors == MessageId.makeUnanchored()) {
                outbox.unsettled.incrementAndGet();
            }
            var tuple = new TupleImpl(topology.context, values(rows, sender, input), input.source(), sender, input.stream(), anchors);
            if (sample && !rows.hasRemaining() && input.grouping().is_set_fields()) {
                sendKey(tuple.select(new Fields(input.grouping().get_fields())));
            }
            execute(tuple);
        }
        if (bolt instanceof DrpcResults results) {
            results.flush();
        }
    }

    private List<Object> values(ByteBuffer rows, int sender, Component.Input input) {
        switch (rows.get()) {
            case Wire.LOCAL:
                if (sender != lastSender) {
                    lastSender = sender;
                    lastQueue = topology.queue(sender, id);
                }
                return lastQueue.remove();
            case Wire.KRYO:
                if (kryo == null) {
                    kryo = new KryoValuesDeserializer(topology.config);
                }
                return kryo.deserialize(Connection.bytes(rows));
            case Wire.PLAIN:
                return Plain.readList(rows, context.getComponentOutputFields(input.source(), input.stream()).size());
            default:
                return new Values();
        }
    }

    private void sendKey(List<Object> key) {
        Writer described = Plain.describe(key);
        synchronized (outbox) {
            outbox.out().u8(Wire.KEY).raw(described);
        }
    }

    private void execute(Tuple tuple) {
        progress.setOpaque(++executed);
        if (debug) {
            LOG.info("{} executes {} from {} on {}",
                component.id, tuple.getValues(), tuple.getSourceComponent(), tuple.getSourceStreamId());
        }
        executing = tuple;
        bolt.execute(tuple);
        executing = null;
        if (hasHooks()) {
            new BoltExecuteInfo(tuple, id, NOT_TIMED).applyOn(context);
        }
    }

    @Override
    Tuple executing() {
        return Thread.currentThread() == thread ? executing : null;
    }

    @Override
    long progress() {
        return progress.getOpaque();
    }

    @Override
    void cleanUp() {
        bolt.cleanup();
    }

    @Override
    public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> values) {
        return emit(stream, anchors, values, null);
    }

    private List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> values, Integer directTask) {
        List<Integer> tasks;
        synchronized (outbox) {
            parents.clear();
            if (anchors != null) {
                for (Tuple anchor : anchors) {
                    if (!trees(anchor).isEmpty()) {
                        parents.add((TupleImpl) anchor);
                    }
                }
            }
            router.route(stream, values, directTask);
            tasks = router.deliver(values, anchoring);
        }
        return emitted(stream, values, tasks);
    }

    @Override
    public void emitDirect(int task, String stream, Collection<Tuple> anchors, List<Object> values) {
        emit(stream, anchors, values, task);
    }

    private static Map<Long, Long> trees(Tuple tuple) {
        return tuple.getMessageId().getAnchorsToIds();
    }

    /** Creates an edge from each parent to the new tuple. A parent's ack carries its edges. */
    private void writeAnchors(Writer out) {
        var random = ThreadLocalRandom.current();
        if (parents.size() == 1 && trees(parents.get(0)) instanceof Anchors only) {
            long edge = random.nextLong();
            parents.get(0).updateAckVal(edge);
            out.u16(1).u64(only.root).u64(edge);
            return;
        }
        var edges = new HashMap<Long, Long>();
        for (TupleImpl parent : parents) {
            if (edges.size() + trees(parent).size() > Wire.MAX_ANCHORS) {
                warnOfTrees();
                break;
            }
            long edge = random.nextLong();
            parent.updateAckVal(edge);
            trees(parent).keySet().forEach(root -> Anchors.xor(edges, root, edge));
        }
        Anchors.write(out, edges);
    }

    private void warnOfTrees() {
        if (!warnedOfTrees) {
            warnedOfTrees = true;
            LOG.warn("a tuple is anchored in more than {} trees: if it fails, the trees past that are not replayed", Wire.MAX_ANCHORS);
        }
    }

    @Override
    public void ack(Tuple tuple) {
        Map<Long, Long> trees = trees(tuple);
        if (!trees.isEmpty()) {
            synchronized (outbox) {
                long children = ((TupleImpl) tuple).getAckVal();
                if (trees instanceof Anchors only) {
                    outbox.ack(only.root, only.edge ^ children);
                } else {
                    trees.forEach((root, edge) -> outbox.ack(root, edge ^ children));
                }
                outbox.added();
            }
        } else {
            settleUntracked(tuple);
        }
        if (topology.acking && hasHooks()) {
            new BoltAckInfo(tuple, id, NOT_TIMED).applyOn(context);
        }
    }

    @Override
    public void fail(Tuple tuple) {
        Map<Long, Long> trees = trees(tuple);
        Writer described = describe(tuple);
        synchronized (outbox) {
            Anchors.write(outbox.out().u8(Wire.FAIL).raw(described), trees);
            outbox.added();
        }
        if (trees.isEmpty()) {
            settleUntracked(tuple);
        }
        if (topology.acking && hasHooks()) {
            new BoltFailInfo(tuple, id, NOT_TIMED).applyOn(context);
        }
    }

    private void settleUntracked(Tuple tuple) {
        boolean wasLast = tuple.getSourceTask() != Constants.SYSTEM_TASK_ID && outbox.unsettled.decrementAndGet() == 0;
        if (wasLast && Thread.currentThread() != thread) {
            synchronized (outbox) {
                outbox.added(); // The next frame's header says so.
            }
        }
    }

    @Override
    public void resetTimeout(Tuple tuple) {
        Map<Long, Long> trees = trees(tuple);
        synchronized (outbox) {
            trees.keySet().forEach(root -> outbox.out().u8(Wire.RENEW).u64(root));
            outbox.added();
        }
    }
}
