package race;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;

/**
 * Generates every event that the referee has released, and emits those of the wanted kinds, as Gust's spout does.
 * Each subtask has one partition. nexmark_reports.go describes what it tells the referee.
 */
record NexmarkSource(long length, List<NexmarkEvents.Kind> kinds) implements Source<RowData, NexmarkSource.Position, NexmarkSource.Position> {
    private static final long DELAY_MILLIS = 4_000, LAST_STEP_MILLIS = 60_000;
    /** Flink's default time between two watermarks. */
    private static final long WATERMARK_NANOS = 200_000_000;
    private static final int EVENTS_PER_POLL = 10 * NexmarkEvents.ROUND_EVENTS;

    /** A partition's next event. */
    record Position(int partition, long next) implements SourceSplit {
        @Override
        public String splitId() {
            return Integer.toString(partition);
        }
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<RowData, Position> createReader(SourceReaderContext context) {
        return new Reader(context.getIndexOfSubtask());
    }

    @Override
    public SplitEnumerator<Position, Position> createEnumerator(SplitEnumeratorContext<Position> context) {
        return new NoAssignments();
    }

    @Override
    public SplitEnumerator<Position, Position> restoreEnumerator(SplitEnumeratorContext<Position> context, Position unused) {
        return new NoAssignments();
    }

    @Override
    public SimpleVersionedSerializer<Position> getSplitSerializer() {
        return new Serializer();
    }

    @Override
    public SimpleVersionedSerializer<Position> getEnumeratorCheckpointSerializer() {
        return new Serializer();
    }

    private final class Reader implements SourceReader<RowData, Position> {
        private final int partition;
        private final NexmarkEvents events;
        /** Has a bit for each wanted kind's number of columns. */
        private final int wanted = kinds.stream().mapToInt(kind -> 1 << kind.columns).sum();
        private final Map<Long, Long> saved = new HashMap<>();
        private long next;
        private long reported = -1;
        private long lastWatermarkNanos = System.nanoTime();

        Reader(int partition) {
            this.partition = partition;
            events = new NexmarkEvents(partition);
        }

        @Override
        public void start() {
            Referee.join();
        }

        @Override
        public void addSplits(List<Position> restored) {
            next = restored.get(0).next;
        }

        @Override
        public InputStatus pollNext(ReaderOutput<RowData> out) {
            long end = Math.min(Math.min(length, Referee.until), next + EVENTS_PER_POLL);
            if (next >= end) {
                pause(out);
                return InputStatus.NOTHING_AVAILABLE;
            }
            for (long n = next; n < end; n++) {
                RowData row = events.event(n);
                if ((wanted & 1 << row.getArity()) != 0) {
                    out.collect(row);
                }
            }
            next = end;
            long now = System.nanoTime();
            if (now - lastWatermarkNanos >= WATERMARK_NANOS) {
                lastWatermarkNanos = now;
                out.emitWatermark(new Watermark(NexmarkEvents.millisOf(next) - DELAY_MILLIS));
            }
            return InputStatus.MORE_AVAILABLE;
        }

        private void pause(ReaderOutput<RowData> out) {
            if (reported != next) {
                reported = next;
                out.emitWatermark(new Watermark(NexmarkEvents.millisOf(next) + (next == length ? LAST_STEP_MILLIS : -DELAY_MILLIS)));
                Referee.say("reached," + partition, next);
            }
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            var available = new CompletableFuture<Void>();
            long event = next < length ? next : Long.MAX_VALUE;
            var waiter = new Thread(() -> {
                try {
                    Referee.await(event);
                    available.complete(null);
                } catch (InterruptedException e) {
                    available.completeExceptionally(e);
                }
            });
            waiter.setDaemon(true);
            waiter.start();
            return available;
        }

        @Override
        public List<Position> snapshotState(long checkpoint) {
            saved.put(checkpoint, next);
            return List.of(new Position(partition, next));
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            Long position = saved.remove(checkpoint);
            if (position != null) {
                Referee.say("position," + checkpoint + "," + partition, position);
            }
        }

        @Override
        public void notifyNoMoreSplits() {}

        @Override
        public void close() {
            Referee.say("closed", partition);
        }
    }

    /** Assigns nothing, since a reader's index is its partition. */
    private static final class NoAssignments implements SplitEnumerator<Position, Position> {
        @Override
        public void start() {}

        @Override
        public void handleSplitRequest(int subtask, String host) {}

        @Override
        public void addSplitsBack(List<Position> splits, int subtask) {}

        @Override
        public void addReader(int subtask) {}

        @Override
        public Position snapshotState(long checkpoint) {
            return new Position(0, 0);
        }

        @Override
        public void close() {}
    }

    private static final class Serializer implements SimpleVersionedSerializer<Position> {
        @Override
        public int getVersion() {
            return 1;
        }

        @Override
        public byte[] serialize(Position position) {
            return ByteBuffer.allocate(Integer.BYTES + Long.BYTES).putInt(position.partition).putLong(position.next).array();
        }

        @Override
        public Position deserialize(int version, byte[] bytes) {
            var buffer = ByteBuffer.wrap(bytes);
            return new Position(buffer.getInt(), buffer.getLong());
        }
    }
}
