package gust.host;

import gust.host.StateStore.Entry;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.state.Serializer;

/**
 * A KeyValueState whose commits go to the worker.
 *
 * <p>Only a commit is stored, and not a prepare. A bolt acks its tuples after the commit, so a crash between the two replays them.
 * For the same reason transaction ids do not matter here.
 *
 * <p>A value that has been read may have been changed in place, as Storm's state in memory allows. So each key that was used since
 * the last prepare is serialized again, and stored if its bytes differ.
 */
final class CheckpointedState<K, V> implements KeyValueState<K, V> {
    private final String name;
    private final StateStore store;
    private final Serializer<Object> serializer;

    // A read looks in these maps in turn. A null value is a deletion.
    private final Map<Object, V> used = new HashMap<>();
    private final Map<Object, Entry> prepared = new HashMap<>();
    private final Map<Object, Entry> committed = new HashMap<>();

    CheckpointedState(String name, StateStore store, Serializer<Object> serializer) {
        this.name = name;
        this.store = store;
        this.serializer = serializer;
        store.takeRestored(name).forEach(entry -> committed.put(idOf(serializer.deserialize(entry.key())), entry));
    }

    /** Lets keys that are bytes be equal by their content. */
    private static Object idOf(Object key) {
        return key instanceof byte[] bytes ? ByteBuffer.wrap(bytes.clone()) : Objects.requireNonNull(key);
    }

    @SuppressWarnings("unchecked")
    private K keyOf(Object id) {
        return (K) (id instanceof ByteBuffer bytes ? bytes.array() : id);
    }

    private Entry stored(Object id) {
        Entry entry = prepared.get(id);
        return entry == null ? committed.get(id) : entry;
    }

    @SuppressWarnings("unchecked")
    private synchronized V peek(Object id) {
        V value = used.get(id);
        if (value != null || used.containsKey(id)) {
            return value;
        }
        Entry entry = stored(id);
        return entry == null || entry.value() == null ? null : (V) serializer.deserialize(entry.value());
    }

    @Override
    public synchronized V get(K key) {
        Object id = idOf(key);
        V value = peek(id);
        if (value != null) {
            used.put(id, value);
        }
        return value;
    }

    @Override
    public V get(K key, V fallback) {
        V value = get(key);
        return value == null ? fallback : value;
    }

    @Override
    public synchronized void put(K key, V value) {
        used.put(idOf(key), Objects.requireNonNull(value));
    }

    @Override
    public synchronized V delete(K key) {
        Object id = idOf(key);
        V value = peek(id);
        used.put(id, null);
        return value;
    }

    /** Iterates over the keys that exist now. Like a map's iterator, it can remove and replace entries. */
    @Override
    public synchronized Iterator<Map.Entry<K, V>> iterator() {
        var ids = new HashSet<>(committed.keySet());
        prepared.forEach((id, entry) -> mark(ids, id, entry.value() != null));
        used.forEach((id, value) -> mark(ids, id, value != null));
        return new Iterator<>() {
            private final Iterator<Object> rest = ids.iterator();
            private K last;

            @Override
            public boolean hasNext() {
                return rest.hasNext();
            }

            @Override
            public Map.Entry<K, V> next() {
                last = keyOf(rest.next());
                return new View(last);
            }

            @Override
            public void remove() {
                rest.remove();
                delete(last);
            }
        };
    }

    private static void mark(Set<Object> ids, Object id, boolean present) {
        if (present) {
            ids.add(id);
        } else {
            ids.remove(id);
        }
    }

    /** An entry whose changes reach the state. */
    private final class View implements Map.Entry<K, V> {
        private final K key;
        private V value;

        View(K key) {
            this.key = key;
            value = get(key);
        }

        @Override
        public K getKey() {
            return key;
        }

        @Override
        public V getValue() {
            return value;
        }

        @Override
        public V setValue(V replacement) {
            V old = value;
            put(key, replacement);
            value = replacement;
            return old;
        }

        @Override
        public String toString() {
            return key + "=" + value;
        }
    }

    @Override
    public synchronized void prepareCommit(long txid) {
        used.forEach((id, value) -> {
            Entry old = stored(id);
            byte[] bytes = value == null ? null : serializer.serialize(value);
            if (!Arrays.equals(bytes, old == null ? null : old.value())) {
                prepared.put(id, new Entry(old == null ? serializer.serialize(keyOf(id)) : old.key(), bytes));
            }
        });
        used.clear();
    }

    @Override
    public synchronized void commit(long txid) {
        store.commit(name, prepared.values());
        prepared.forEach((id, entry) -> committed.compute(id, (same, old) -> entry.value() == null ? null : entry));
        prepared.clear();
    }

    @Override
    public synchronized void commit() {
        prepareCommit(0);
        commit(0);
    }

    @Override
    public synchronized void rollback() {
        used.clear();
        prepared.clear();
    }
}
