package gust.host;

import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.Utils;

/** The route from one task to one subscriber of a stream. It chooses among the subscriber's tasks as Storm does. */
final class Route {
    /** A receiving task. With a negative index the engine chooses it, and its id is not known here. */
    record Target(Route route, int index, List<Integer> task, int form, Queue<List<Object>> queue) {}

    private enum Kind { SHUFFLE, FIELDS, ALL, DIRECT, CUSTOM }

    final Component.Input input;
    private final int sender;
    private final Kind kind;
    private final int[] keys;
    private CustomStreamGrouping custom;
    private Target[] targets;
    private int turn;

    Route(Topology topology, int sender, Component.Input input) {
        this.input = input;
        this.sender = sender;
        Grouping grouping = input.grouping();
        Fields fields = topology.context.getComponentOutputFields(input.source(), input.stream());
        keys = grouping.is_set_fields() ? grouping.get_fields().stream().mapToInt(fields::fieldIndex).toArray() : new int[0];
        turn = sender;
        // The state of a bolt that is not Java is laid out by the engine's hash.
        if (!input.bolt().isJava() && (keys.length > 0 || input.partialKey())) {
            kind = Kind.ALL;
            targets = new Target[] {new Target(this, -1, List.of(), Wire.PLAIN, null)};
            return;
        }
        targets = new Target[input.bolt().tasks.size()];
        Arrays.setAll(targets, index -> target(topology, index, fields.size()));
        kind = switch (grouping.getSetField()) {
            case FIELDS -> Kind.FIELDS;
            case ALL -> Kind.ALL;
            case DIRECT -> Kind.DIRECT;
            case CUSTOM_SERIALIZED -> Kind.CUSTOM;
            default -> Kind.SHUFFLE;
        };
        if (grouping.is_set_local_or_shuffle()) {
            keepLocal(topology);
        } else if (kind == Kind.CUSTOM) {
            custom = Utils.javaDeserialize(grouping.get_custom_serialized(), CustomStreamGrouping.class);
            var stream = new GlobalStreamId(input.source(), input.stream());
            custom.prepare(topology.context, stream, topology.context.getComponentTasks(input.bolt().id));
        }
    }

    private Target target(Topology topology, int index, int width) {
        int task = input.bolt().tasks.get(index);
        if (!input.bolt().isJava()) {
            return new Target(this, index, List.of(task), Wire.PLAIN, null);
        } else if (width == 0) {
            return new Target(this, index, List.of(task), Wire.EMPTY, null);
        } else if (topology.localTasks.contains(task)) {
            return new Target(this, index, List.of(task), Wire.LOCAL, topology.queue(sender, task));
        }
        return new Target(this, index, List.of(task), Wire.KRYO, null);
    }

    /** Keeps a shuffle within this worker from now on, and reports whether that is possible. */
    boolean keepLocal(Topology topology) {
        Target[] local = Arrays.stream(targets).filter(target -> topology.localTasks.containsAll(target.task)).toArray(Target[]::new);
        if (kind != Kind.SHUFFLE || local.length == 0) {
            return false;
        }
        targets = local;
        return true;
    }

    void choose(List<Object> values, List<Target> chosen) {
        switch (kind) {
            case SHUFFLE -> {
                turn = (turn + 1) % targets.length;
                chosen.add(targets[turn]);
            }
            case FIELDS -> chosen.add(targets[keys.length == 0 ? 0 : Math.floorMod(hash(values, keys), targets.length)]);
            case ALL -> chosen.addAll(Arrays.asList(targets));
            case CUSTOM -> custom.chooseTasks(sender, values).forEach(task -> chosen.add(chosenByCustom(task)));
            default -> throw new IllegalArgumentException(
                "the bolt " + input.bolt().id + " takes the stream " + input.stream() + " by the direct grouping: use emitDirect");
        }
    }

    /** Returns what Arrays.deepHashCode would for the key's values, without making an array for each tuple. */
    static int hash(List<Object> values, int[] keys) {
        int hash = 1;
        for (int at : keys) {
            Object value = values.get(at);
            if (value != null && value.getClass().isArray()) {
                hash = 31 * hash + Arrays.deepHashCode(new Object[] {value}) - 31;
            } else {
                hash = 31 * hash + (value == null ? 0 : value.hashCode());
            }
        }
        return hash;
    }

    private Target chosenByCustom(int task) {
        Target target = find(task);
        if (target == null) {
            throw new IllegalArgumentException(
                custom.getClass().getName() + " chose task " + task + ", which is not of " + input.bolt().id);
        }
        return target;
    }

    /** Chooses a task that emitDirect has named, if it is one of this subscriber's. */
    void chooseDirect(int task, List<Target> chosen) {
        if (kind == Kind.DIRECT && find(task) != null) {
            chosen.add(find(task));
        } else if (input.bolt().tasks.contains(task)) {
            throw new IllegalArgumentException(
                "emitDirect named a task of " + input.bolt().id + ", which does not take " + input.stream() + " by the direct grouping");
        }
    }

    private Target find(int task) {
        int index = task - input.bolt().tasks.get(0);
        return index >= 0 && index < targets.length ? targets[index] : null;
    }
}
