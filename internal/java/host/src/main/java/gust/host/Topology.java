package gust.host;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.SpoutSpec;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.metrics2.StormMetricRegistry;
import org.apache.storm.shade.org.jctools.queues.SpscUnboundedArrayQueue;
import org.apache.storm.spout.CheckPointState;
import org.apache.storm.spout.CheckpointSpout;
import org.apache.storm.state.InMemoryKeyValueStateProvider;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.task.WorkerUserContext;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.Utils;

/** The topology as one worker's Java tasks share it: its graph, its settings, and the parts of Storm's contexts. */
final class Topology {
    private static final int QUEUE_CHUNK = 256;

    final Map<String, Component> components = new LinkedHashMap<>();
    final Map<String, Object> config;
    final List<Integer> localTasks;
    final boolean acking;
    final StormMetricRegistry metrics = new StormMetricRegistry();
    final WorkerUserContext context;

    private final StormTopology graph = new StormTopology(new HashMap<>(), new HashMap<>(), new HashMap<>());
    private final Map<Integer, String> componentOfTask = new HashMap<>();
    private final Map<String, List<Integer>> tasksOfComponent = new HashMap<>();
    private final Map<String, Map<String, Fields>> fields = new HashMap<>();
    private final Map<String, Object> userResources = new ConcurrentHashMap<>();
    private final Map<String, Object> stormResources;
    private final ExecutorService sharedExecutor;
    private final Map<List<Integer>, Queue<List<Object>>> queues = new ConcurrentHashMap<>();

    Topology(Json setup) {
        setup.objects("components").stream().map(Component::new).forEach(component -> components.put(component.id, component));
        components.values().forEach(this::add);
        fields.put(Constants.SYSTEM_COMPONENT_ID, Map.of(Constants.SYSTEM_TICK_STREAM_ID, new Fields("rate_secs")));
        var ofComponents = new ArrayList<>(components.values().stream().map(component -> component.config).toList());
        if (components.containsKey(CheckpointSpout.CHECKPOINT_COMPONENT_ID)) {
            // Storm sends this between workers, and leaves it to the user to register.
            ofComponents.add(Map.of(Config.TOPOLOGY_KRYO_REGISTER, CheckPointState.Action.class.getName()));
        }
        config = configure(setup.object("config").members(), ofComponents);
        localTasks = setup.list("tasks", Number.class).stream().map(Number::intValue).sorted().toList();
        acking = setup.flag("acking");
        sharedExecutor = Executors.newFixedThreadPool(ObjectReader.getInt(config.get(Config.TOPOLOGY_WORKER_SHARED_THREAD_POOL_SIZE)));
        stormResources = Map.of(WorkerTopologyContext.SHARED_EXECUTOR, sharedExecutor);
        context = new WorkerUserContext(graph, config, componentOfTask, tasksOfComponent, fields, (String) config.get(Config.STORM_ID),
            setup.text("resources"), setup.text("pid_dir"), setup.integer("port"), new ArrayList<>(localTasks), stormResources,
            userResources, new AtomicReference<>(Map.of()), "", new AtomicReference<>(Map.of()));
    }

    private void add(Component component) {
        if (component.spout) {
            graph.put_to_spouts(component.id, new SpoutSpec(component.object(), component.common(components)));
        } else {
            graph.put_to_bolts(component.id, new Bolt(component.object(), component.common(components)));
        }
        component.tasks.forEach(task -> componentOfTask.put(task, component.id));
        tasksOfComponent.put(component.id, component.tasks);
        var streams = new HashMap<String, Fields>();
        component.streams.forEach((name, stream) -> streams.put(name, new Fields(stream.get_output_fields())));
        fields.put(component.id, streams);
    }

    /** Merges the settings over Storm's defaults. Both ends of a stream must know a class, so every component's Kryo settings count. */
    static Map<String, Object> configure(Map<String, Object> settings, List<Map<String, Object>> ofComponents) {
        var config = new HashMap<>(Utils.readDefaultConfig());
        config.putAll(settings);
        var registrations = new TreeMap<Object, Object>();
        var decorators = new LinkedHashSet<Object>();
        var layers = new ArrayList<>(ofComponents);
        layers.add(settings);
        for (Map<String, Object> layer : layers) {
            for (Object registration : items(layer.get(Config.TOPOLOGY_KRYO_REGISTER))) {
                if (registration instanceof Map<?, ?> withSerializers) {
                    registrations.putAll(withSerializers);
                } else {
                    registrations.putIfAbsent(registration, null);
                }
            }
            decorators.addAll(items(layer.get(Config.TOPOLOGY_KRYO_DECORATORS)));
        }
        config.put(Config.TOPOLOGY_KRYO_REGISTER, registrations);
        config.put(Config.TOPOLOGY_KRYO_DECORATORS, new ArrayList<>(decorators));
        return config;
    }

    /** Reads a setting that is a list, one item or absent. */
    static Collection<?> items(Object setting) {
        if (setting instanceof Collection<?> items) {
            return items;
        }
        return setting == null ? List.of() : List.of(setting);
    }

    /** Returns the settings that a task is prepared with. */
    Map<String, Object> configOf(Component component) {
        var own = new HashMap<>(config);
        own.putAll(component.config);
        own.put(Config.TOPOLOGY_KRYO_REGISTER, config.get(Config.TOPOLOGY_KRYO_REGISTER));
        own.put(Config.TOPOLOGY_KRYO_DECORATORS, config.get(Config.TOPOLOGY_KRYO_DECORATORS));
        Object provider = own.get(Config.TOPOLOGY_STATE_PROVIDER);
        if (provider == null || provider.equals(InMemoryKeyValueStateProvider.class.getName())) {
            own.put(Config.TOPOLOGY_STATE_PROVIDER, CheckpointedStateProvider.class.getName());
        }
        return own;
    }

    Component componentOf(int task) {
        return components.get(componentOfTask.get(task));
    }

    TopologyContext contextOf(int task, Map<Integer, Map<Integer, Map<String, IMetric>>> oldMetrics, AtomicBoolean opened) {
        return new TopologyContext(graph, config, componentOfTask, tasksOfComponent, fields, new HashMap<>(), context.getStormId(),
            context.getCodeDir(), context.getPIDDir(), task, context.getThisWorkerPort(), context.getThisWorkerTasks(), stormResources,
            userResources, new HashMap<>(), oldMetrics, opened, metrics);
    }

    /**
     * Returns where the values of tuples from one task of this JVM to another wait. The engine delivers every row between two tasks
     * once and in order, so the head of the queue belongs to the next row. The link's credit bounds the queue.
     */
    Queue<List<Object>> queue(int sender, int receiver) {
        return queues.computeIfAbsent(List.of(sender, receiver), pair -> new SpscUnboundedArrayQueue<>(QUEUE_CHUNK));
    }

    void close() {
        sharedExecutor.shutdownNow();
    }
}
