package race;

import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.util.Collector;

/** Word count. Splitting is chained to the source. */
@SuppressWarnings("deprecation")
final class Words {
    private Words() {}

    static void define(StreamExecutionEnvironment env, String corpus) {
        env.addSource(new Lines(corpus))
            .<String>flatMap((line, out) -> Text.words(line, out::collect), Types.STRING)
            .keyBy(word -> word, Types.STRING)
            .flatMap(new Count())
            .sinkTo(new DiscardingSink<>());
    }

    static final class Lines extends RichParallelSourceFunction<String> implements CheckpointedFunction {
        private final String corpus;
        private transient ListState<Long> saved;
        private transient Position position;
        private volatile boolean cancelled;

        Lines(String corpus) {
            this.corpus = corpus;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            saved = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("next", Types.LONG));
            var task = getRuntimeContext().getTaskInfo();
            position = new Position(task.getIndexOfThisSubtask(), task.getNumberOfParallelSubtasks());
            for (long line : saved.get()) {
                position.next = line;
            }
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            saved.update(List.of(position.next));
        }

        @Override
        public void run(SourceContext<String> out) throws InterruptedException {
            String[] lines = Referee.corpus(corpus);
            Referee.joinAs("@source");
            while (!cancelled) {
                long until = Referee.until;
                if (!emit(out, lines, until)) {
                    Referee.awaitChange(until);
                }
            }
        }

        /** Emits some lines under one lock, and reports whether more may be released. */
        private boolean emit(SourceContext<String> out, String[] lines, long until) {
            synchronized (out.getCheckpointLock()) {
                for (int i = 0; i < 128; i++) {
                    long line = position.take(until);
                    if (line < 0) {
                        return false;
                    }
                    out.collect(lines[(int) (line % lines.length)]);
                }
            }
            return true;
        }

        @Override
        public void cancel() {
            cancelled = true;
        }
    }

    static final class Count extends RichFlatMapFunction<String, String> {
        private transient ValueState<long[]> state;
        private int taken;

        @Override
        public void open(OpenContext context) {
            state = getRuntimeContext().getState(new ValueStateDescriptor<>("n", long[].class));
            Referee.joinAs("@counter");
        }

        @Override
        public void flatMap(String word, Collector<String> out) throws Exception {
            long[] count = state.value(); // heap state may be changed in place, which saves a second lookup
            if (count == null) {
                state.update(count = new long[1]);
            }
            if (++count[0] >= Referee.at) {
                Referee.say(word, count[0]);
            }
            if (++taken % Referee.PROGRESS_STEP == 0) {
                Referee.say("@counted", Referee.PROGRESS_STEP);
            }
        }
    }
}
