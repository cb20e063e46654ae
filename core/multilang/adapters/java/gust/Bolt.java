package gust;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A bolt. Its emits are anchored to the current tuple; another thread must name anchors. */
public abstract class Bolt extends Component {
    private volatile Tuple current;
    private boolean held;

    /** Called for each tuple. Returning acks it, and throwing fails it. */
    public abstract void process(Tuple tuple) throws Exception;

    /** Called every topology.tick.tuple.freq.secs. */
    public void tick() throws Exception {}

    /** Keeps the current tuple from being acked: ack or fail it later, from any thread. */
    public final void hold() {
        held = true;
    }

    /** Says that a held tuple is processed. */
    public final void ack(Tuple tuple) {
        settle("ack", tuple);
    }

    /** Fails a tuple, so that it is replayed. */
    public final void fail(Tuple tuple) {
        settle("fail", tuple);
    }

    private void settle(String verdict, Tuple tuple) {
        if (tuple == current) {
            current = null;
        }
        write(Map.of("command", verdict, "id", tuple.id()));
    }

    @Override
    final Map<String, Object> complete(Map<String, Object> emit) {
        Map<String, Object> anchored = new HashMap<>(emit);
        Tuple anchor = current;
        anchored.putIfAbsent("anchors", anchor == null ? List.of() : List.of(anchor.id()));
        return anchored;
    }

    @Override
    final void handle(Map<String, Object> m) {
        String stream = (String) m.get("stream");
        if (stream.equals("__heartbeat")) {
            write(Map.of("command", "sync"));
            return;
        }
        Tuple tuple = Tuple.of(m);
        current = tuple;
        held = false;
        try {
            if (stream.equals("__tick")) {
                tick();
            } else {
                process(tuple);
            }
        } catch (Exception e) {
            if (current == null) {
                report(e);
            } else {
                current = null;
                writeFailure(tuple.id(), e);
            }
        }
        if (current != null && !held) {
            ack(tuple);
        }
        current = null;
    }
}
