package gust.host;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.storm.Thrift;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.generated.JavaObjectArg;
import org.apache.storm.generated.StreamInfo;
import org.apache.storm.grouping.PartialKeyGrouping;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.Utils;

/** A spout or a bolt of the topology, whether Java or not, as the setup describes it. */
final class Component {
    /** The engine's stream of dead letters, which Storm's classes see only where a bolt reads it from a source that is not Java. */
    static final String DEAD_LETTERS = "__dead";

    /** A subscription. Its edge is its index among the subscriptions to the same source. */
    record Input(Component bolt, String source, String stream, int edge, Grouping grouping, boolean partialKey) {}

    final String id;
    final boolean spout;
    final List<Integer> tasks;
    final Map<String, Object> config;
    final int maxPending;
    final boolean durable;
    /** These are in the engine's order. */
    final Map<String, StreamInfo> streams = new LinkedHashMap<>();
    final List<Input> inputs = new ArrayList<>();
    private final Json code;

    Component(Json json) {
        id = json.text("id");
        spout = json.flag("spout");
        tasks = IntStream.range(0, json.integer("tasks")).mapToObj(index -> json.integer("first_task") + index).toList();
        config = json.object("config").members();
        maxPending = json.integer("max_pending");
        durable = json.flag("durable");
        code = json.object("code");
        for (Json stream : json.objects("streams")) {
            streams.put(stream.text("name"), new StreamInfo(stream.list("fields", String.class), stream.flag("direct")));
        }
        for (Json input : json.objects("inputs")) {
            boolean partialKey = input.text("grouping").equals("partial_key");
            inputs.add(new Input(this, input.text("source"), input.text("stream"), input.integer("edge"), grouping(input), partialKey));
        }
    }

    private static Grouping grouping(Json input) {
        List<String> fields = input.list("fields", String.class);
        return switch (input.text("grouping")) {
            case "fields", "global" -> Grouping.fields(fields);
            case "all" -> Thrift.prepareAllGrouping();
            case "direct" -> Thrift.prepareDirectGrouping();
            case "local_or_shuffle" -> Thrift.prepareLocalOrShuffleGrouping();
            case "partial_key" -> Thrift.prepareCustomStreamGrouping(new PartialKeyGrouping(new Fields(fields)));
            case "custom" -> Grouping.custom_serialized(input.text("serialized") == null ? new byte[0] : input.bytes("serialized"));
            default -> Thrift.prepareShuffleGrouping();
        };
    }

    boolean isJava() {
        return code != null;
    }

    /** Returns a new object for one task. */
    Object instantiate() throws ReflectiveOperationException {
        ComponentObject object = object();
        if (object.is_set_serialized_java()) {
            return Utils.javaDeserialize(object.get_serialized_java(), Serializable.class);
        }
        // Storm's own method for this returns null for every fault.
        Object[] args = object.get_java_object().get_args_list().stream()
            .map(arg -> arg.is_set_binary_arg() ? arg.get_binary_arg() : arg.getFieldValue()).toArray();
        Class<?>[] types = Arrays.stream(args).map(Object::getClass).toArray(Class<?>[]::new);
        return Class.forName(object.get_java_object().get_full_class_name()).getConstructor(types).newInstance(args);
    }

    ComponentObject object() {
        if (!isJava()) {
            return ComponentObject.java_object(new JavaObject("gust.component", List.of()));
        }
        if (code.text("serialized") != null) {
            return ComponentObject.serialized_java(code.bytes("serialized"));
        }
        return ComponentObject.java_object(new JavaObject(code.text("class"), code.objects("args").stream().map(Component::arg).toList()));
    }

    private static JavaObjectArg arg(Json arg) {
        String type = arg.members().keySet().stream().findFirst().orElse("");
        return switch (type) {
            case "string" -> JavaObjectArg.string_arg(arg.text(type));
            case "bool" -> JavaObjectArg.bool_arg(arg.flag(type));
            case "int32" -> JavaObjectArg.int_arg(arg.integer(type));
            case "int" -> JavaObjectArg.long_arg(arg.number(type).longValue());
            case "float" -> JavaObjectArg.double_arg(arg.number(type).doubleValue());
            case "bytes" -> JavaObjectArg.binary_arg(arg.bytes(type));
            default -> JavaObjectArg.binary_arg(ByteBuffer.allocate(0));
        };
    }

    /** Returns the component as Storm's contexts show it. */
    ComponentCommon common(Map<String, Component> all) {
        var sources = new HashMap<GlobalStreamId, Grouping>();
        for (Input input : inputs) {
            if (!input.stream.equals(DEAD_LETTERS) || !all.get(input.source).isJava()) {
                sources.put(new GlobalStreamId(input.source, input.stream), input.grouping);
            }
        }
        var declared = new HashMap<>(streams);
        declared.remove(DEAD_LETTERS);
        var common = new ComponentCommon(sources, declared);
        common.set_parallelism_hint(tasks.size());
        common.set_json_conf(JSONValue.toJSONString(config));
        return common;
    }
}
