package gust.host;

import gust.host.Route.Target;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.storm.serialization.KryoValuesSerializer;
import org.slf4j.LoggerFactory;

/**
 * Turns one task's emits into deliveries. The caller holds the outbox's lock from {@link #route} to {@link #deliver}.
 *
 * <p>All that can throw happens in route, which writes nothing. So a bolt that catches an emit's exception leaves no half record.
 */
final class Router {
    /** Writes the anchors of one delivery. */
    interface Anchoring {
        void write(Writer out);
    }

    private record Stream(int number, int width, Route[] routes) {}

    /** Whether a tap wants to see the tuples. */
    volatile boolean watched;

    private final Topology topology;
    private final Outbox outbox;
    private final Map<String, Stream> streams = new HashMap<>();
    private KryoValuesSerializer kryo;

    // These fields describe the current emit.
    private final List<Target> chosen = new ArrayList<>();
    private final Writer plain = new Writer();
    private byte[] serialized;
    private Stream stream;

    Router(Topology topology, int task, Outbox outbox) {
        this.topology = topology;
        this.outbox = outbox;
        Component source = topology.componentOf(task);
        List<Component.Input> inputs = topology.components.values().stream()
            .flatMap(bolt -> bolt.inputs.stream()).filter(input -> input.source().equals(source.id)).toList();
        source.streams.forEach((name, info) -> {
            if (!name.equals(Component.DEAD_LETTERS)) {
                Route[] routes = inputs.stream()
                    .filter(input -> input.stream().equals(name)).map(input -> new Route(topology, task, input)).toArray(Route[]::new);
                streams.put(name, new Stream(streams.size(), info.get_output_fields_size(), routes));
            }
        });
    }

    /** Chooses the receivers of a tuple, and reports whether there are any. The direct task is null for an ordinary emit. */
    boolean route(String name, List<Object> values, Integer directTask) {
        stream = streams.get(name);
        if (stream == null) {
            throw new IllegalArgumentException(
                "Unknown stream ID: " + name + "; the component declares " + new TreeSet<>(streams.keySet()));
        }
        int size = values.size();
        chosen.clear();
        serialized = null;
        plain.truncate(0);
        for (Route route : stream.routes) {
            if (directTask == null) {
                route.choose(values, chosen);
            } else {
                route.chooseDirect(directTask, chosen);
            }
        }
        for (int i = 0; i < chosen.size(); i++) {
            int form = chosen.get(i).form();
            if (form == Wire.KRYO && !serialize(values, chosen.get(i).route())) {
                return route(name, values, directTask);
            } else if (size != stream.width && (form == Wire.PLAIN || form == Wire.EMPTY || topology.context.doSanityCheck())) {
                // Between Java tasks, Storm checks this only in local mode.
                throw new IllegalArgumentException("the stream " + name + " has " + stream.width + " fields, but the tuple has " + size);
            } else if (form == Wire.PLAIN && plain.size() == 0) {
                values.forEach(value -> Plain.write(plain, value));
            }
        }
        return !chosen.isEmpty();
    }

    /**
     * Returns false if the route has changed instead. Storm's shuffle stays in the worker until the load is high, so topologies
     * run there whose shuffled values cannot be serialized.
     */
    private boolean serialize(List<Object> values, Route route) {
        if (serialized != null) {
            return true;
        }
        if (kryo == null) {
            kryo = new KryoValuesSerializer(topology.config);
        }
        try {
            serialized = kryo.serialize(values);
            return true;
        } catch (RuntimeException e) {
            if (!route.keepLocal(topology)) {
                throw e;
            }
            LoggerFactory.getLogger(Router.class).warn(
                "the shuffle to {} now stays in this worker, since a tuple cannot be serialized: {}", route.input.bolt().id, e.toString());
            return false;
        }
    }

    /** Sends the tuple that was routed last, and returns the tasks that it reaches. */
    List<Integer> deliver(List<Object> values, Anchoring anchoring) {
        Writer out = outbox.out();
        for (int i = 0; i < chosen.size(); i++) {
            Target target = chosen.get(i);
            anchoring.write(out.u8(Wire.DELIVER).u16(target.route().input.edge()).u16(target.index()));
            out.u8(target.form());
            if (target.form() == Wire.LOCAL) {
                target.queue().add(values);
            } else if (target.form() == Wire.KRYO) {
                out.text(serialized);
            } else if (target.form() == Wire.PLAIN) {
                out.raw(plain);
            }
        }
        if (watched) {
            out.u8(Wire.SHOW).u16(stream.number).raw(Plain.describe(values));
        }
        outbox.countEmit();
        outbox.added();
        if (chosen.size() == 1) {
            return chosen.get(0).task();
        }
        var tasks = new ArrayList<Integer>(chosen.size());
        chosen.forEach(target -> tasks.addAll(target.task()));
        return tasks;
    }
}
