package gust.host;

import java.util.HashMap;
import java.util.Map;

/**
 * Sends the worker heartbeats, sends records that a long call would hold back, and finds a bolt that hangs.
 *
 * <p>It counts its own ticks and reads no clock, so a JVM that was frozen does not blame its tasks for that time.
 */
final class Watchdog implements Runnable {
    private static final long TICK_MILLIS = 10;

    /** What a task showed at the last tick. */
    private static final class Seen {
        long progress;
        long frames;
        boolean holding;
        long stuckMillis;
    }

    private final Session session;
    private final long beatMillis;
    private final long hangMillis;
    private final Map<Integer, Seen> seen = new HashMap<>();

    Watchdog(Session session, long beatMillis, long hangMillis) {
        this.session = session;
        this.beatMillis = beatMillis;
        this.hangMillis = hangMillis;
    }

    @Override
    public void run() {
        try {
            for (long sinceBeat = beatMillis;; sinceBeat += TICK_MILLIS) {
                if (sinceBeat >= beatMillis) {
                    sinceBeat = 0;
                    session.control.send(Writer.frame(Wire.BEAT));
                }
                Thread.sleep(TICK_MILLIS);
                session.tasks.values().forEach(this::check);
            }
        } catch (InterruptedException e) {
            // The session has ended.
        }
    }

    private void check(HostedTask task) {
        Seen before = seen.computeIfAbsent(task.id, first -> new Seen());
        Outbox outbox = task.outbox;
        long progress = task.progress();
        long frames = outbox.framesSent();
        if (before.holding && frames == before.frames) {
            outbox.callCourier();
        }
        boolean stuck = progress != 0 && progress == before.progress && frames == before.frames && !outbox.isSending();
        before.stuckMillis = stuck ? before.stuckMillis + TICK_MILLIS : 0;
        before.progress = progress;
        before.frames = frames;
        before.holding = outbox.holdsRecords();
        if (before.stuckMillis > hangMillis) {
            before.stuckMillis = 0;
            String summary = "execute has neither returned, emitted nor called resetTimeout for " + hangMillis / 1000.0
                + " s (topology.subprocess.timeout.secs raises this limit)";
            var where = new Throwable("the task's thread is here");
            where.setStackTrace(task.thread.getStackTrace());
            session.crash(task.id, summary, where);
        }
    }
}
