package gust;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A tuple to emit, with its options. */
public final class Emit {
    final Map<String, Object> message = new HashMap<>(Map.of("command", "emit", "need_task_ids", false));

    /** Begins an emit on the default stream. */
    public Emit(List<?> values) {
        message.put("tuple", values);
    }

    /** Names another stream. */
    public Emit stream(String stream) {
        return with("stream", stream);
    }

    /** Names the receiver, on a direct stream. */
    public Emit task(int task) {
        return with("task", task);
    }

    /** Tracks a spout's tuple under an id, which is any JSON value. */
    public Emit id(Object id) {
        return with("id", id);
    }

    /** Anchors a bolt's tuple to these, in place of the current tuple. */
    public Emit anchors(List<Tuple> anchors) {
        return with("anchors", anchors.stream().map(Tuple::id).toList());
    }

    /** Makes the emit return the ids of the tasks reached. Only the main thread may ask. */
    public Emit needTasks() {
        return with("need_task_ids", true);
    }

    private Emit with(String key, Object value) {
        message.put(key, value);
        return this;
    }
}
