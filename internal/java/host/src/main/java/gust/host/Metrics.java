package gust.host;

import com.codahale.metrics.Snapshot;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.metrics2.StormMetricRegistry;
import org.slf4j.LoggerFactory;

/** Sends the worker what tasks have registered with either of Storm's metrics APIs. A gauge may block, so this has its own thread. */
final class Metrics implements Runnable {
    private static final long PERIOD_MILLIS = 2000;
    /** Metrics that are slow to read are read less often. KafkaSpout's ask the brokers about each partition. */
    private static final long REST_FACTOR = 20;
    private static final long LONGEST_PERIOD_MILLIS = 60_000;
    private static final int LONGEST_NAME = 100;
    private static final double NANOS_IN_SECOND = 1e9;

    private final Connection control;
    private final StormMetricRegistry registry;
    private final Collection<HostedTask> tasks;
    /** When the first API's metrics of each task and period were last read. Reading resets them. */
    private final Map<List<Integer>, Long> readAt = new HashMap<>();

    Metrics(Connection control, StormMetricRegistry registry, Collection<HostedTask> tasks) {
        this.control = control;
        this.registry = registry;
        this.tasks = tasks;
    }

    /** Returns a name that Prometheus accepts. */
    static String nameOf(String storms) {
        String name = "storm_" + storms.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "_");
        return name.substring(0, Math.min(name.length(), LONGEST_NAME));
    }

    @Override
    public void run() {
        try {
            for (long tookMillis = 0;;) {
                Thread.sleep(Math.min(Math.max(PERIOD_MILLIS, REST_FACTOR * tookMillis), LONGEST_PERIOD_MILLIS));
                long began = System.nanoTime();
                for (HostedTask task : tasks) {
                    report(task);
                }
                tookMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
            }
        } catch (InterruptedException e) {
            // The session has ended.
        }
    }

    private void report(HostedTask task) throws InterruptedException {
        if (!task.opened.get()) {
            return;
        }
        int id = task.id;
        registry.getTaskCounters(id).forEach((name, counter) -> gauge(id, name, "", counter.getCount())); // It can also go down.
        registry.getTaskMeters(id).forEach((name, meter) -> send(id, true, name, "", meter.getCount()));
        registry.getTaskHistograms(id).forEach((name, histogram) -> summary(id, name, histogram.getCount(), histogram.getSnapshot(), 1));
        registry.getTaskTimers(id).forEach((name, timer) -> summary(id, name, timer.getCount(), timer.getSnapshot(), NANOS_IN_SECOND));
        registry.getTaskGauges(id).forEach((name, gauge) -> guarded(name, () -> gauge(id, name, "", gauge.getValue())));
        if (!task.oldMetrics.isEmpty() && task.turn.tryLock(PERIOD_MILLIS, TimeUnit.MILLISECONDS)) {
            try {
                reportOld(task);
            } finally {
                task.turn.unlock();
            }
        }
    }

    private void reportOld(HostedTask task) {
        long now = System.nanoTime();
        task.oldMetrics.forEach((seconds, byTask) -> {
            var key = List.of(task.id, seconds);
            if (now - readAt.computeIfAbsent(key, first -> now) >= TimeUnit.SECONDS.toNanos(seconds)) {
                readAt.put(key, now);
                byTask.get(task.id).forEach((name, metric) -> guarded(name, () -> gauge(task.id, name, "", metric.getValueAndReset())));
            }
        });
    }

    private static void guarded(String name, Runnable read) {
        try {
            read.run();
        } catch (RuntimeException | LinkageError e) {
            LoggerFactory.getLogger(Metrics.class).debug("the metric {} cannot be read", name, e);
        }
    }

    private void summary(int task, String name, long count, Snapshot values, double unit) {
        send(task, true, name + "_count", "", count);
        gauge(task, name, "mean", values.getMean() / unit);
        gauge(task, name, "p50", values.getMedian() / unit);
        gauge(task, name, "p99", values.get99thPercentile() / unit);
        gauge(task, name, "max", values.getMax() / unit);
    }

    /** Sends a number, or each number of a map under its key. Prometheus has no place for anything else. */
    private void gauge(int task, String name, String statistic, Object value) {
        if (value instanceof Number number) {
            send(task, false, name, statistic, number.doubleValue());
        } else if (value instanceof Map<?, ?> map && statistic.isEmpty()) {
            map.forEach((key, item) -> gauge(task, name, String.valueOf(key), item));
        }
    }

    private void send(int task, boolean counter, String name, String statistic, double value) {
        Writer frame = Writer.frame(Wire.METRIC).u32(task).u8(counter ? 1 : 0);
        control.send(frame.text(nameOf(name)).text(statistic).u64(Double.doubleToLongBits(value)));
    }
}
