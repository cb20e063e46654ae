package gust.host;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.storm.hooks.IWorkerHook;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.utils.Utils;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** One worker's Java tasks, from its setup until it stops them or goes away. */
final class Session {
    /** How long a task that must close may stay in a call of the user's code. */
    private static final long INTERRUPT_AFTER_MILLIS = 300;

    private record Employer(Session session, int task) {}

    /** The task that a thread works for, or that started it. */
    private static final InheritableThreadLocal<Employer> EMPLOYER = new InheritableThreadLocal<>();

    final String id;
    final Connection control;
    final Map<Integer, HostedTask> tasks = new ConcurrentHashMap<>();

    private final Json setup;
    private final List<Thread> helpers = new ArrayList<>();
    private final List<IWorkerHook> hooks = new ArrayList<>();
    private volatile Topology topology;

    Session(Connection control, ByteBuffer frame) {
        this.control = control;
        setup = Json.of(JSONValue.parse(StandardCharsets.UTF_8.decode(frame).toString()));
        id = setup.text("session");
    }

    /** Sends the JVM's logs and uncaught exceptions to the worker. As on Storm, such an exception in any thread ends the JVM. */
    void takeOverProcess() {
        Logs.redirect(this::log);
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> crash(currentTask(), Logs.summary(error), error));
    }

    private static int currentTask() {
        return EMPLOYER.get() == null ? 0 : EMPLOYER.get().task;
    }

    /** Handles an uncaught exception in a JVM that others share. It is a crash only in a thread that a task has started. */
    static void uncaughtInSharedJvm(Thread thread, Throwable error) {
        Employer employer = EMPLOYER.get();
        if (employer == null) {
            System.err.println("Exception in thread \"" + thread.getName() + "\" " + Logs.stackTrace(error));
        } else {
            employer.session.crash(employer.task, Logs.summary(error), error);
        }
    }

    private void log(Level level, String logger, String text) {
        int severity = switch (level) {
            case ERROR -> 2;
            case WARN -> 1;
            default -> 0;
        };
        control.send(Writer.frame(Wire.LOG).u32(currentTask()).u8(severity).text(logger).text(text));
    }

    /** Tells the worker that the tasks cannot go on. It then ends the session. */
    void crash(int task, String summary, Throwable error) {
        HostedTask crashed = tasks.get(task);
        // After an Error, such as a full heap, describing the tuple could fail too.
        Writer tuple = HostedTask.describe(crashed != null && error instanceof Exception ? crashed.executing() : null);
        control.send(Writer.frame(Wire.FATAL).u32(task).text(summary).text(Logs.stackTrace(error)).raw(tuple));
    }

    /** Runs the worker hooks, and serves the control connection until the worker says to stop. */
    void serve() throws IOException {
        startHelper("gust-watchdog", new Watchdog(this, setup.number("beat_ms").longValue(), setup.number("hang_ms").longValue()));
        try {
            start();
            control.send(Writer.frame(Wire.READY));
        } catch (Throwable e) {
            crash(0, Logs.summary(e), e);
        }
        for (ByteBuffer frame = control.read(); frame.get(0) != Wire.STOP; frame = control.read()) {
            int kind = frame.get();
            HostedTask task = tasks.get(frame.getInt());
            if (task != null && kind == Wire.WATCH) {
                task.router.watched = frame.get() != 0;
            } else if (task != null) {
                task.closing = true;
                CompletableFuture.delayedExecutor(INTERRUPT_AFTER_MILLIS, TimeUnit.MILLISECONDS, Runnable::run).execute(task::interrupt);
            }
        }
    }

    private void start() {
        topology = new Topology(setup);
        for (String serialized : setup.list("worker_hooks", String.class)) {
            IWorkerHook hook = Utils.javaDeserialize(Base64.getDecoder().decode(serialized), IWorkerHook.class);
            hook.start(topology.config, topology.context);
            hooks.add(hook);
        }
        startHelper("gust-metrics", new Metrics(control, topology.metrics, tasks.values()));
    }

    private void startHelper(String name, Runnable work) {
        Thread thread = Threads.daemon(name, work);
        helpers.add(thread);
        thread.start();
    }

    /** Runs a task on the calling thread, given the rest of its opening frame. */
    void runTask(Connection connection, ByteBuffer opening) {
        int taskId = opening.getInt();
        Component component = topology.componentOf(taskId);
        EMPLOYER.set(new Employer(this, taskId));
        Thread.currentThread().setName(component.id + "-" + taskId);
        HostedTask task = null;
        try {
            task = component.spout
                ? new SpoutTask(topology, taskId, connection, opening)
                : new BoltTask(topology, taskId, connection, opening, () -> control.send(Writer.frame(Wire.WAKE).u32(taskId)));
            tasks.put(taskId, task);
            task.open();
            task.serve();
        } catch (Throwable e) { // If the cause is that the worker has gone, nobody hears this.
            if (task == null || !task.closing) {
                crash(taskId, Logs.summary(e), e);
            }
        }
        if (task != null) {
            task.close(); // After a crash too: in a JVM that lives on, this stops the task's own threads and children.
            task.outbox.close();
        }
    }

    private void awaitTasks() {
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(INTERRUPT_AFTER_MILLIS);
        try {
            for (HostedTask task : tasks.values()) {
                TimeUnit.NANOSECONDS.timedJoin(task.thread, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Ends what is left of the tasks, and then the worker hooks. */
    void end() {
        helpers.forEach(Thread::interrupt);
        for (HostedTask task : tasks.values()) {
            task.closing = true;
            task.interrupt();
        }
        awaitTasks();
        for (IWorkerHook hook : hooks) {
            try {
                hook.shutdown();
            } catch (RuntimeException e) {
                LoggerFactory.getLogger(Session.class).warn("a worker hook failed to shut down", e);
            }
        }
        if (topology != null) {
            topology.close();
        }
    }
}
