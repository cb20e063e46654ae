package gust.host;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.storm.Config;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.drpc.DRPCSpout;
import org.apache.storm.drpc.ReturnResults;
import org.apache.storm.hooks.ITaskHook;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.task.IErrorReporter;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.ReflectionUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One Java task, on its own thread: what spouts and bolts have in common. */
abstract class HostedTask implements IErrorReporter {
    static final Logger LOG = LoggerFactory.getLogger(HostedTask.class);

    final int id;
    final Thread thread = Thread.currentThread();
    final Topology topology;
    final Component component;
    final Map<String, Object> config;
    final TopologyContext context;
    final Connection connection;
    final Outbox outbox;
    final Router router;

    /** Held while the task's own thread runs the user's code. That code expects Storm's first metrics API to be read between calls. */
    final Lock turn = new ReentrantLock(true);
    /** The metrics of Storm's first metrics API, by period, task and name. */
    final Map<Integer, Map<Integer, Map<String, IMetric>>> oldMetrics = new HashMap<>();
    final AtomicBoolean opened = new AtomicBoolean();
    /** Set when the worker has asked the task to close. An exception is then no crash. */
    volatile boolean closing;
    private boolean cleaningUp;
    final boolean debug;

    /** Reads the rest of the opening frame. */
    HostedTask(Topology topology, int id, Connection connection, ByteBuffer opening, Runnable wakeWorker) {
        this.id = id;
        this.topology = topology;
        this.connection = connection;
        component = topology.componentOf(id);
        config = topology.configOf(component);
        context = topology.contextOf(id, oldMetrics, opened);
        debug = Boolean.TRUE.equals(config.get(Config.TOPOLOGY_DEBUG));
        outbox = new Outbox(connection, wakeWorker);
        router = new Router(topology, id, outbox);
        router.watched = opening.get() != 0;
    }

    /** Prepares the user's object. */
    abstract void prepare(Object object);

    /** Serves the worker until it says to close. */
    abstract void serve() throws IOException, InterruptedException;

    abstract void cleanUp();

    /** Returns a number that changes while a call makes progress, or 0 if no call is expected to return. Any thread may call it. */
    abstract long progress();

    /** Returns the tuple that the calling thread is executing for this task, or null. */
    Tuple executing() {
        return null;
    }

    /** Returns a tuple for the worker's log: its source, its stream and its values. With null, the source is empty. */
    static Writer describe(Tuple tuple) {
        if (tuple == null) {
            return new Writer().text("").text("").raw(Plain.describe(List.of()));
        }
        return new Writer().text(tuple.getSourceComponent()).text(tuple.getSourceStreamId()).raw(Plain.describe(tuple.getValues()));
    }

    final void open() throws IOException, ReflectiveOperationException {
        var state = new StateStore(component.durable ? outbox : null);
        for (ByteBuffer entries = connection.read(); entries.get() == Wire.STATE && entries.hasRemaining(); entries = connection.read()) {
            state.restore(entries);
        }
        context.setTaskData(StateStore.TASK_DATA, state);
        Object object = withFasterDrpc(component.instantiate());
        for (Object hook : Topology.items(config.get(Config.TOPOLOGY_AUTO_TASK_HOOKS))) {
            context.addTaskHook(ReflectionUtils.newInstance((String) hook));
        }
        if (object instanceof ICredentialsListener listener) {
            listener.setCredentials(Map.of());
        }
        prepare(object);
        opened.set(true);
        outbox.finish();
    }

    /** Replaces Storm's DRPCSpout and ReturnResults. Subclasses are not replaced. In local mode they use no socket, and are kept too. */
    private Object withFasterDrpc(Object object) {
        if ("local".equals(config.get(Config.STORM_CLUSTER_MODE))) {
            return object;
        } else if (object.getClass() == DRPCSpout.class) {
            return new DrpcRequests(((DRPCSpout) object).get_function(), component.maxPending);
        }
        return object.getClass() == ReturnResults.class ? new DrpcResults() : object;
    }

    /** Ends a call that blocks, unless the task is cleaning up already. Any thread may call it. */
    final synchronized void interrupt() {
        if (!cleaningUp) {
            thread.interrupt();
        }
    }

    private synchronized boolean beginClose() {
        cleaningUp = true;
        Thread.interrupted();
        return opened.getAndSet(false);
    }

    /** Cleans up, if the task has opened and has not closed yet. A failure is only logged, as the task is ending anyway. */
    final void close() {
        if (beginClose()) {
            try {
                context.getHooks().forEach(ITaskHook::cleanup);
                cleanUp();
            } catch (RuntimeException e) {
                LOG.warn("closing task {} of {} failed", id, component.id, e);
            }
        }
    }

    final boolean hasHooks() {
        return !context.getHooks().isEmpty();
    }

    /** Ends an emit, without the outbox's lock. */
    final List<Integer> emitted(String stream, List<Object> values, List<Integer> tasks) {
        outbox.keepPace();
        if (debug) {
            LOG.info("{} emitted {} on {} to the tasks {}", component.id, values, stream, tasks);
        }
        if (hasHooks()) {
            new EmitInfo(values, stream, id, tasks).applyOn(context);
        }
        return tasks;
    }

    @Override
    public final void reportError(Throwable error) {
        String summary = Logs.summary(error);
        String stack = Logs.stackTrace(error);
        Writer described = describe(executing());
        synchronized (outbox) {
            outbox.out().u8(Wire.ERROR).text(summary).text(stack).raw(described);
            outbox.added();
        }
    }

    public final void flush() {
        outbox.flush();
    }
}
