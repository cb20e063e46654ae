package suite;

import java.nio.ByteBuffer;
import java.util.List;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.grouping.PartialKeyGrouping;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Sends the numbers to three tasks by each grouping, and records where they arrive. */
@SuppressWarnings("serial")
public final class Groupings {
    private static final int TASKS = 3;

    private Groupings() {}

    static void add(TopologyBuilder builder, Folder folder) {
        builder.setBolt("router", new Step((input, output, context) -> {
            int n = input.getInteger(0);
            List<Integer> tasks = context.getComponentTasks("direct");
            output.emitDirect(tasks.get(n % TASKS), "direct", new Values(n));
            output.emit("hot", new Values(n, "hot"));
            output.emit("here", new Values(n, ProcessHandle.current().pid()));
            List<Integer> chosen = output.emit(new Values(n));
            folder.record("emit", n + " to " + chosen.stream().map(context.getComponentTasks("custom")::indexOf).sorted().toList());
        }, "n").withStream("direct", "n").withStream("hot", "n", "key").withStream("here", "n", "pid"), 2).shuffleGrouping("numbers");

        builder.setBolt("shuffle", spread(folder, "shuffle"), TASKS).shuffleGrouping("numbers");
        builder.setBolt("none", spread(folder, "none"), TASKS).noneGrouping("numbers");
        placed(builder, folder, "fields").fieldsGrouping("numbers", new Fields("key"));
        placed(builder, folder, "global").globalGrouping("numbers");
        placed(builder, folder, "all").allGrouping("numbers");
        placed(builder, folder, "direct").directGrouping("router", "direct");
        placed(builder, folder, "custom").customGrouping("router", new Neighbours());
        builder.setBolt("local", Step.sink(folder, "local", (input, context) ->
            input.getInteger(0) + (input.getLong(1) == ProcessHandle.current().pid() ? " stayed" : " left")), 2)
            .localOrShuffleGrouping("router", "here");
        builder.setBolt("partial", new Step((input, output, context) -> {
            folder.record("partial", input.getInteger(0));
            folder.record("partial", choice(input, context));
        }), TASKS).partialKeyGrouping("router", "hot", new Fields("key"));
    }

    /** Returns a bolt for groupings that may choose any task. */
    private static Step spread(Folder folder, String feature) {
        return new Step((input, output, context) -> {
            folder.record(feature, input.getInteger(0));
            folder.record(feature, "task " + context.getThisTaskIndex());
        });
    }

    /** Adds a bolt with more tasks than executors, for groupings that leave no choice. */
    private static BoltDeclarer placed(TopologyBuilder builder, Folder folder, String feature) {
        Step sink = Step.sink(folder, feature, (input, context) -> input.getInteger(0) + " at " + context.getThisTaskIndex());
        return builder.setBolt(feature, sink, 2).setNumTasks(TASKS);
    }

    /** Says which of the key's two tasks this one is. */
    private static String choice(Tuple input, TopologyContext context) {
        byte[] key = ByteBuffer.allocate(Integer.BYTES).putInt(input.getString(1).hashCode()).array();
        int[] two = new PartialKeyGrouping.RandomTwoTaskAssignmentCreator().createAssignment(context.getComponentTasks("partial"), key);
        return context.getThisTaskId() == two[0] ? "first" : context.getThisTaskId() == two[1] ? "second" : "neither";
    }

    /** Sends each number to two tasks. */
    public static final class Neighbours implements CustomStreamGrouping {
        private List<Integer> targets;

        @Override
        public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> tasks) {
            targets = tasks;
        }

        @Override
        public List<Integer> chooseTasks(int task, List<Object> values) {
            int n = (Integer) values.get(0);
            return List.of(targets.get(n % targets.size()), targets.get((n + 1) % targets.size()));
        }
    }
}
