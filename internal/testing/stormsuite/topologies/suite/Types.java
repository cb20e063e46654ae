package suite;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import org.apache.storm.Config;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Values;

/** Sends values of many types to a task in each worker, and records what they are there. */
@SuppressWarnings("serial")
public final class Types {
    private Types() {}

    static void add(TopologyBuilder builder, Folder folder, Config conf) {
        conf.registerSerialization(Point.class, PointSerializer.class);
        builder.setBolt("values", new Step((input, output, context) -> {
            int n = input.getInteger(0);
            output.emit(new Values(n, (long) n, (short) n, (byte) n, n + 0.5f, n + 0.25, true, "é风" + n, new byte[] {(byte) n, -1}, null,
                BigInteger.valueOf(n), new ArrayList<>(List.of(n, (long) n)), new HashMap<>(Map.of("n", n))));
            output.emit("point", new Values(new Point(n, -n)));
            output.emit("label", new Values(Label.of(n)));
            output.emit("lambda", new Values((IntSupplier) () -> n));
        }, "int", "long", "short", "byte", "float", "double", "boolean", "string", "bytes", "null", "big", "list", "map")
            .withStream("point", "point").withStream("label", "label").withStream("lambda", "lambda"), 2).shuffleGrouping("numbers");

        Step.Describer all = (input, context) -> describe(input.getValues()) + " at " + context.getThisTaskIndex();
        builder.setBolt("types", Step.sink(folder, "types", all), 2).allGrouping("values");
        builder.setBolt("kryo", Step.sink(folder, "kryo", all), 2).allGrouping("values", "point");
        // Only the receiver registers the class, so the sender depends on the merge of all registrations.
        builder.setBolt("own-kryo", new Step((input, output, context) -> folder.record("own-kryo", all.describe(input, context))) {
            @Override
            public Map<String, Object> getComponentConfiguration() {
                Config own = new Config();
                own.registerSerialization(Label.class);
                return own;
            }
        }, 2).allGrouping("values", "label");
        Step call = Step.sink(folder, "unserializable", (input, context) -> ((IntSupplier) input.getValue(0)).getAsInt());
        builder.setBolt("unserializable", call, 2).localOrShuffleGrouping("values", "lambda");
    }

    private static String describe(Object value) {
        if (value instanceof List<?> list) {
            return list.stream().map(Types::describe).collect(Collectors.joining(" ", "(", ")"));
        }
        if (value instanceof byte[] bytes) {
            return Arrays.toString(bytes);
        }
        return value == null ? "null" : value.getClass().getSimpleName() + ":" + value;
    }

    record Point(int x, int y) {}

    /** The serializer that the topology's settings name. */
    public static final class PointSerializer extends Serializer<Point> {
        @Override
        public void write(Kryo kryo, Output output, Point point) {
            output.writeInt(point.x());
            output.writeInt(point.y());
        }

        @Override
        public Point read(Kryo kryo, Input input, Class<? extends Point> type) {
            return new Point(input.readInt(), input.readInt());
        }
    }

    /** A class that Kryo writes field by field. */
    public static final class Label {
        private String text;

        static Label of(int n) {
            Label label = new Label();
            label.text = "#" + n;
            return label;
        }

        @Override
        public String toString() {
            return text;
        }
    }
}
