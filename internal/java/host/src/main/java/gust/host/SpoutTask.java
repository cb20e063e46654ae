package gust.host;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.storm.Config;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.policy.IWaitStrategy;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.ISpoutOutputCollector;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.utils.ReflectionUtils;

/** A spout's task. It calls nextTuple while the worker's credit lasts, and is the spout's collector for any thread. */
final class SpoutTask extends HostedTask implements ISpoutOutputCollector {
    /** How long emits gather before they are sent. */
    private static final long BURST_NANOS = 200_000;
    /** A call that takes longer than this has waited for its source, so its emits are sent at once. */
    private static final long SLOW_CALL_NANOS = 20_000;

    /** One frame of orders. The first ids are acked, and the rest have failed. */
    private record Orders(boolean active, int credit, int acks, long[] ids) {}

    private static final Orders CLOSE = new Orders(false, 0, 0, new long[0]);

    private final BlockingQueue<Orders> orders = new LinkedBlockingQueue<>();
    /** The ids of tuples that started no tree. They are acked once the call that emitted them has returned. */
    private final Queue<Object> untracked = new ConcurrentLinkedQueue<>();
    private ISpout spout;
    private IWaitStrategy waiting;
    private boolean active;
    private long granted;

    // The outbox's lock guards the following fields.
    private final Map<Long, Object> pending = new HashMap<>();
    private long emits;

    SpoutTask(Topology topology, int id, Connection connection, ByteBuffer opening) {
        super(topology, id, connection, opening, () -> { }); // The worker always reads a spout.
    }

    @Override
    void prepare(Object object) {
        waiting = ReflectionUtils.newInstance((String) config.get(Config.TOPOLOGY_SPOUT_WAIT_STRATEGY));
        waiting.prepare(config, IWaitStrategy.WaitSituation.SPOUT_WAIT);
        spout = (ISpout) object;
        spout.open(config, context, new SpoutOutputCollector(this));
    }

    /** Takes orders as they come, so that the worker never waits for a nextTuple that blocks. */
    private void listen() {
        try {
            for (ByteBuffer frame = connection.read(); frame.get() == Wire.ORDERS; frame = connection.read()) {
                boolean activate = frame.get() != 0;
                int credit = frame.getInt();
                int acks = frame.getInt();
                var ids = new long[frame.remaining() / Long.BYTES];
                frame.asLongBuffer().get(ids);
                orders.add(new Orders(activate, credit, acks, ids));
            }
        } catch (IOException e) {
            // The session is ending.
        }
        orders.add(CLOSE);
    }

    @Override
    void serve() throws InterruptedException {
        Threads.daemon(thread.getName() + "-orders", this::listen).start();
        int idleTurns = 0;
        for (Orders next = orders.take(); next != CLOSE; next = mayEmit() ? orders.poll() : orders.take()) {
            boolean busy = true;
            turn.lock();
            try {
                if (next == null) {
                    busy = burst();
                } else {
                    obey(next);
                }
            } finally {
                turn.unlock();
            }
            outbox.flush();
            if (next == null) {
                idleTurns = busy ? 0 : waiting.idle(idleTurns);
            }
        }
    }

    private boolean mayEmit() {
        synchronized (outbox) {
            return active && emits < granted && pending.size() < component.maxPending;
        }
    }

    /** Calls nextTuple until it is time to send, and reports whether it emitted anything. */
    private boolean burst() {
        long began = System.nanoTime();
        long first = emitsSoFar();
        long before = first;
        for (long called = began;;) {
            spout.nextTuple();
            ackUntracked();
            long after = emitsSoFar();
            long now = System.nanoTime();
            if (after == before || !mayEmit() || now - began > BURST_NANOS || now - called > SLOW_CALL_NANOS) {
                return after > first;
            }
            before = after;
            called = now;
        }
    }

    private long emitsSoFar() {
        synchronized (outbox) {
            return emits;
        }
    }

    private void obey(Orders next) {
        for (int i = 0; i < next.ids.length; i++) {
            Object messageId;
            synchronized (outbox) {
                messageId = pending.remove(next.ids[i]);
            }
            if (i < next.acks) {
                ack(messageId);
            } else {
                spout.fail(messageId);
                new SpoutFailInfo(messageId, id, null).applyOn(context);
            }
        }
        granted += next.credit;
        if (next.active && !active) {
            spout.activate();
        } else if (active && !next.active) {
            spout.deactivate();
            outbox.finish(); // A drain waits for this, since all that the spout has emitted comes before it.
        }
        active = next.active;
        ackUntracked();
    }

    private void ack(Object messageId) {
        spout.ack(messageId);
        if (hasHooks()) {
            new SpoutAckInfo(messageId, id, null).applyOn(context);
        }
    }

    private void ackUntracked() {
        for (Object messageId = untracked.poll(); messageId != null; messageId = untracked.poll()) {
            ack(messageId);
        }
    }

    /** A spout may wait in nextTuple for as long as its source is idle, so it never counts as hung. */
    @Override
    long progress() {
        return 0;
    }

    @Override
    void cleanUp() {
        spout.close();
    }

    @Override
    public List<Integer> emit(String stream, List<Object> values, Object messageId) {
        return emit(stream, values, messageId, null);
    }

    private List<Integer> emit(String stream, List<Object> values, Object messageId, Integer directTask) {
        List<Integer> tasks;
        synchronized (outbox) {
            boolean tracked = router.route(stream, values, directTask) && messageId != null && topology.acking;
            emits++;
            if (tracked) {
                pending.put(emits, messageId);
                outbox.out().u8(Wire.TREE).u64(emits);
            } else if (messageId != null) {
                untracked.add(messageId);
            }
            tasks = router.deliver(values, tracked ? SpoutTask::writeEdge : out -> out.u16(0));
        }
        return emitted(stream, values, tasks);
    }

    /** Only the worker knows the tree's root, and fills it in. */
    private static void writeEdge(Writer out) {
        out.u16(1).u64(0).u64(ThreadLocalRandom.current().nextLong());
    }

    @Override
    public void emitDirect(int task, String stream, List<Object> values, Object messageId) {
        emit(stream, values, messageId, task);
    }

    @Override
    public long getPendingCount() {
        synchronized (outbox) {
            return pending.size();
        }
    }
}
