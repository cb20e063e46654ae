package gust.host;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Gathers one task's records into frames. Any thread may add to it, while it holds this object's lock.
 *
 * <p>The task's own thread sends each full frame, and the rest at the end of a call. It waits while the worker does not read: that is
 * the back-pressure. What other threads add is sent by one more thread, the courier, in bulk. Those threads wait only when
 * they are far ahead, because Storm's emit never waits. If a ShellBolt's reader waited, the bolt would think that its child is dead.
 */
final class Outbox {
    private static final int KIND_AT = 4;
    private static final int EMITS_AT = 5;
    private static final int UNSETTLED_AT = 9;
    private static final int HEADER = 10;
    private static final int FULL = 32 << 10;
    private static final int MOST_QUEUED = 128;
    private static final int ACK_SIZE = 17;

    /** The inputs that are in no tree, and that the bolt has neither acked nor failed. A drain waits for them. */
    final AtomicLong unsettled = new AtomicLong();

    private final Connection connection;
    private final Runnable wakeWorker;
    private final Thread owner = Thread.currentThread();
    private final Thread courier = Threads.daemon(owner.getName() + "-courier", this::carry);

    // This object's lock guards the following fields.
    private Writer out = newFrame();
    private Writer spare;
    private final Queue<Writer> queued = new ArrayDeque<>();
    private int emits;
    private int lastAckAt;
    private boolean courierCalled;

    /** Held by the thread that sends the queue. It is taken before this object's lock. */
    private final Object sender = new Object();
    /** Whether the worker is in a call, or has been asked for one. */
    private volatile boolean heard = true;
    private volatile int backlog;
    private volatile boolean holding;
    private volatile long frames;
    private volatile boolean closed;

    /** The worker reads only during a call, so wakeWorker asks it for one. */
    Outbox(Connection connection, Runnable wakeWorker) {
        this.connection = connection;
        this.wakeWorker = wakeWorker;
        courier.start();
    }

    private static Writer newFrame() {
        return Writer.frame(Wire.OUTPUT).u32(0).u8(0);
    }

    /** Returns the frame so far. Call {@link #added} after each whole emit, or other whole change. */
    Writer out() {
        return out;
    }

    void countEmit() {
        emits++;
    }

    /** Adds an ack. The acks of one tree tend to come together, and XOR merges them into one. */
    void ack(long root, long edges) {
        ByteBuffer written = out.written();
        if (lastAckAt > 0 && lastAckAt + ACK_SIZE == out.size() && written.getLong(lastAckAt + 1) == root) {
            written.putLong(lastAckAt + 1 + Long.BYTES, written.getLong(lastAckAt + 1 + Long.BYTES) ^ edges);
        } else {
            lastAckAt = out.size();
            out.u8(Wire.ACK).u64(root).u64(edges);
        }
    }

    void added() {
        if (out.size() >= FULL) {
            seal(Wire.OUTPUT);
        } else if (!holding) {
            holding = true;
        }
        if (!courierCalled && Thread.currentThread() != owner) {
            courierCalled = true;
            callCourier();
        }
    }

    private void seal(int kind) {
        out.written().put(KIND_AT, (byte) kind).putInt(EMITS_AT, emits).put(UNSETTLED_AT, (byte) (unsettled.get() > 0 ? 1 : 0));
        queued.add(out);
        backlog = queued.size();
        out = spare == null ? newFrame() : spare.truncate(HEADER);
        spare = null;
        emits = 0;
        lastAckAt = 0;
        holding = false;
    }

    /** Applies the back-pressure. Call it after an emit, without the lock. */
    void keepPace() {
        if (backlog > 0 && (Thread.currentThread() == owner || backlog > MOST_QUEUED)) {
            sendQueued();
        }
    }

    /** Sends all that has been added, or asks the courier to send it. */
    void flush() {
        if (Thread.currentThread() != owner && Thread.currentThread() != courier) {
            callCourier();
            return;
        }
        synchronized (this) {
            courierCalled = false;
            if (holding) {
                seal(Wire.OUTPUT);
            }
        }
        sendQueued();
    }

    /** Starts the answer to a call. */
    void begin() {
        heard = true;
    }

    /** Ends the answer to a call. */
    void finish() {
        synchronized (this) {
            seal(Wire.DONE);
        }
        sendQueued();
    }

    /** Sends the frames that are queued now. Later frames are sent by the thread that adds them, so no thread stays here for ever. */
    private void sendQueued() {
        synchronized (sender) {
            for (int left = backlog; left > 0; left--) {
                send(head());
            }
        }
    }

    private synchronized Writer head() {
        return queued.element();
    }

    private void send(Writer frame) {
        if (!heard) {
            heard = true;
            wakeWorker.run();
        }
        if (frame.written().get(KIND_AT) == Wire.DONE) {
            heard = false;
        }
        connection.send(frame);
        frames++;
        synchronized (this) {
            spare = queued.remove();
            backlog = queued.size();
        }
    }

    void callCourier() {
        LockSupport.unpark(courier);
    }

    private void carry() {
        while (!closed) {
            LockSupport.park();
            flush();
        }
    }

    boolean holdsRecords() {
        return holding || backlog > 0;
    }

    /** Reports whether frames are waiting for the worker to read. */
    boolean isSending() {
        return backlog > 0;
    }

    long framesSent() {
        return frames;
    }

    void close() {
        closed = true;
        callCourier();
    }
}
