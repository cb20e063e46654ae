package gust.host;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One task's access to the state that its worker keeps. A stored key is the name of a state, a zero byte, and a key in Kryo's form.
 */
final class StateStore {
    /** The name under which a task's context holds its store. */
    static final String TASK_DATA = "gust.state";

    /** A serialized key and its value, which is null for a deletion. */
    record Entry(byte[] key, byte[] value) {}

    private final Outbox outbox;
    private final Map<String, List<Entry>> restored = new HashMap<>();

    /** Without an outbox, commits are kept nowhere. */
    StateStore(Outbox outbox) {
        this.outbox = outbox;
    }

    /** Takes a frame of stored entries. */
    synchronized void restore(ByteBuffer entries) {
        while (entries.hasRemaining()) {
            ByteBuffer stored = ByteBuffer.wrap(Connection.bytes(entries));
            int nameLength = 0;
            while (stored.get() != 0) {
                nameLength++;
            }
            var key = new byte[stored.remaining()];
            stored.get(key);
            String name = new String(stored.array(), 0, nameLength, StandardCharsets.UTF_8);
            restored.computeIfAbsent(name, absent -> new ArrayList<>()).add(new Entry(key, Connection.bytes(entries)));
        }
    }

    /** Hands over what a state held when the task opened. */
    synchronized List<Entry> takeRestored(String name) {
        List<Entry> entries = restored.remove(name);
        return entries == null ? List.of() : entries;
    }

    /** Sends a commit's changes in one frame, so that the worker stores all of them or none. */
    void commit(String name, Collection<Entry> changes) {
        if (outbox == null || changes.isEmpty()) {
            return;
        }
        byte[] prefix = (name + '\0').getBytes(StandardCharsets.UTF_8);
        synchronized (outbox) {
            for (Entry change : changes) {
                outbox.out().u8(change.value == null ? Wire.DELETE : Wire.PUT);
                outbox.out().u32(prefix.length + change.key.length).raw(prefix).raw(change.key);
                if (change.value != null) {
                    outbox.out().text(change.value);
                }
            }
            outbox.added();
        }
    }
}
