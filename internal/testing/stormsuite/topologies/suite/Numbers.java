package suite;

import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/**
 * Emits each number below the gate, with one of five keys, until it is acked. An acked number is never
 * emitted again, even by the next worker. So state that a kill loses stays lost, and the test sees that.
 */
@SuppressWarnings("serial")
public class Numbers extends BaseRichSpout {
    static final int KEYS = 5;
    /** The pause between tuples makes a step last long enough for a kill to fall inside it. */
    private static final long PAUSE_MILLIS = 25;

    final Folder folder;
    private final Queue<Integer> due = new ArrayDeque<>();
    private final Set<String> done = new HashSet<>();
    private transient SpoutOutputCollector collector;
    private String progress;
    private int next;
    private int tasks;
    private long lastTurn;

    public Numbers(Folder folder) {
        this.folder = folder;
    }

    static String key(int n) {
        return "k" + n % KEYS;
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector output) {
        collector = output;
        next = context.getThisTaskIndex();
        tasks = context.getComponentTasks(context.getThisComponentId()).size();
        progress = "done-" + context.getThisComponentId();
        done.addAll(folder.read(progress));
    }

    @Override
    public void nextTuple() {
        if (System.currentTimeMillis() - lastTurn < PAUSE_MILLIS) {
            return;
        }
        lastTurn = System.currentTimeMillis();
        for (int gate = folder.gate(); next < gate; next += tasks) {
            if (!done.contains(String.valueOf(next))) {
                due.add(next);
            }
        }
        Integer n = due.poll();
        if (n != null) {
            emitting(n);
            collector.emit(new Values(n, key(n)), n);
        }
    }

    void emitting(int n) {}

    @Override
    public void ack(Object n) {
        folder.append(progress, n);
    }

    @Override
    public void fail(Object n) {
        due.add((Integer) n);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("n", "key"));
    }
}
