package race;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.sink.legacy.RichSinkFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** Keeps the checksum of internal/nexmark/rows.go, and reports it after each completed checkpoint. */
@SuppressWarnings("deprecation") // This kind of sink costs the least for each row, and hears of checkpoints.
final class NexmarkSink extends RichSinkFunction<RowData> implements CheckpointedFunction, CheckpointListener {
    private final int[] columns;
    private final LogicalTypeRoot[] types;
    /** The column with a bid's time, or -1 if no result is to be reported at once. */
    private final int timeColumn;
    private final Map<Long, long[]> saved = new HashMap<>();
    private transient ListState<long[]> state;
    /** A result is reported at once if its bid is from this time or later. */
    private long freshMillis;
    private long rows, sum;
    private int task;

    /** The checksum leaves out the tied columns. If freshMillis is 0, no result is reported at once. */
    NexmarkSink(RowType row, List<String> tied, long freshMillis) {
        columns = row.getFieldNames().stream().filter(name -> !tied.contains(name)).mapToInt(row::getFieldIndex).toArray();
        types = row.getChildren().stream().map(type -> type.getTypeRoot()).toArray(LogicalTypeRoot[]::new);
        timeColumn = freshMillis == 0 ? -1 : row.getFieldIndex("placed");
        this.freshMillis = freshMillis;
    }

    @Override
    public void invoke(RowData row, Context context) {
        long hash = 0;
        for (int column : columns) {
            hash = hash * NexmarkEvents.GOLDEN + valueOf(row, column);
        }
        long change = row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER ? 1 : -1;
        rows += change;
        sum += change * NexmarkEvents.mix(hash);
        if (timeColumn >= 0 && valueOf(row, timeColumn) >= freshMillis) {
            long millis = valueOf(row, timeColumn);
            freshMillis = millis + 1;
            Referee.say("fresh," + task, millis);
        }
    }

    private long valueOf(RowData row, int column) {
        LogicalTypeRoot type = types[column];
        if (type == LogicalTypeRoot.BIGINT) {
            return row.getLong(column);
        }
        if (type == LogicalTypeRoot.VARCHAR) {
            var text = (BinaryStringData) row.getString(column);
            text.ensureMaterialized();
            return text.getSizeInBytes();
        }
        return row.getTimestamp(column, 3).getMillisecond();
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
        Referee.join();
        task = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        state = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("checksum", long[].class));
        for (long[] part : state.get()) {
            rows += part[0];
            sum += part[1];
        }
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        long[] part = {rows, sum};
        state.update(List.of(part));
        saved.put(context.getCheckpointId(), part);
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) {
        long[] part = saved.remove(checkpoint);
        if (part != null) {
            int tasks = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
            Referee.say("checksum," + checkpoint + "," + task + "," + tasks + "," + part[0], part[1]);
        }
    }
}
