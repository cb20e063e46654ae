package gust;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * The values of the current key, by the names that the topology declares.
 *
 * <p>A value is made of Map with String keys, List, String, Long, Double, Boolean, null, and
 * BigInteger beyond the range of Long. It may be changed in place. Each call gets a new copy.
 */
public final class State {
    private static final int MAX_DEPTH = 60;

    private final List<?> names;
    // This is the key's entry in the bolt's cache, or null without a key. It holds each
    // value as JSON, so that only commit can change what the next call sees.
    private final Map<String, String> stored;
    private final boolean readOnly;
    private final Map<String, Object> touched = new HashMap<>();
    private final Set<String> deleted = new HashSet<>();

    State(List<?> names, Map<String, String> stored, boolean readOnly) {
        this.names = names;
        this.stored = stored;
        this.readOnly = readOnly;
    }

    /** Reports whether the key has a value. */
    public boolean has(String name) {
        check(name, false);
        return touched.containsKey(name) || stored.containsKey(name) && !deleted.contains(name);
    }

    /** Returns a value, or null if the key has none. */
    public Object get(String name) {
        if (has(name) && !touched.containsKey(name)) {
            touched.put(name, Json.parse(stored.get(name)));
        }
        return touched.get(name);
    }

    /** Returns a value, which must have the type of fallback. If the key has none, it returns fallback. */
    @SuppressWarnings("unchecked")
    public <T> T get(String name, T fallback) {
        return has(name) ? (T) get(name) : fallback;
    }

    /** Replaces a value. */
    public void set(String name, Object value) {
        check(name, true);
        deleted.remove(name);
        touched.put(name, value);
    }

    /** Removes a value. */
    public void delete(String name) {
        check(name, true);
        touched.remove(name);
        deleted.add(name);
    }

    private void check(String name, boolean writes) {
        if (!names.contains(name)) {
            throw new IllegalArgumentException("no state is named " + name + "; the topology declares " + names);
        }
        if (stored == null) {
            throw new IllegalStateException("no key is in scope: only a tuple that is grouped by key, a timer or a query has one");
        }
        if (writes && readOnly) {
            throw new IllegalStateException("a query cannot change state");
        }
    }

    /** Returns the fields of the call's ack. */
    Map<String, Object> changes() {
        touched.replaceAll((name, value) -> normalize(value, "the state " + name, 0));
        touched.entrySet().removeIf(entry -> Json.text(entry.getValue()).equals(stored.get(entry.getKey())));
        return Map.of("set", touched, "delete", deleted);
    }

    /** Stores the changes, once they are acked. */
    void commit() {
        deleted.forEach(name -> stored.remove(name));
        touched.forEach((name, value) -> stored.put(name, Json.text(value)));
    }

    /** Returns a copy of value with sorted maps, or throws if JSON would change it. */
    static Object normalize(Object value, String path, int depth) {
        if (value == null || value instanceof Boolean || value instanceof Long || value instanceof Double
                || value instanceof String || value instanceof BigInteger big && big.bitLength() >= Long.SIZE) {
            return value;
        }
        if (depth == MAX_DEPTH) {
            throw new IllegalArgumentException(path + " is nested more than " + MAX_DEPTH + " levels deep, or contains itself");
        }
        if (value instanceof List<?> list) {
            List<Object> copy = new ArrayList<>();
            for (Object item : list) {
                copy.add(normalize(item, path + "[" + copy.size() + "]", depth + 1));
            }
            return copy;
        }
        if (value instanceof Map<?, ?> map) {
            Map<String, Object> copy = new TreeMap<>();
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                if (!(entry.getKey() instanceof String key)) {
                    throw new IllegalArgumentException(path + " has a key that is not a String: " + entry.getKey());
                }
                copy.put(key, normalize(entry.getValue(), path + "[" + key + "]", depth + 1));
            }
            return copy;
        }
        throw new IllegalArgumentException(
                path + " has the type " + value.getClass().getName() + ": use Map, List, String, Long, Double, Boolean or null");
    }
}
