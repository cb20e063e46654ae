package race;

import java.time.Duration;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.windowing.AllWindowFunction;
import org.apache.flink.streaming.api.functions.windowing.RichWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Each hour's top ten hashtags, by event time. */
final class Trending {
    private static final Duration HOUR = Duration.ofHours(1);

    private Trending() {}

    static void define(StreamExecutionEnvironment env, String input) {
        String[] address = input.split("/");
        var posts = KafkaSource.<Tuple2<Long, String>>builder()
            .setBootstrapServers(address[0]).setTopics(address[1]).setGroupId(address[1])
            .setProperty("isolation.level", "read_committed")
            .setProperty("max.poll.records", "10000")
            .setValueOnlyDeserializer(new Posts()).build();
        var watermarks = WatermarkStrategy.<Tuple2<Long, String>>forGenerator(context -> new Hourly())
            .withTimestampAssigner((post, ignored) -> post.f0);
        env.fromSource(posts, watermarks, "posts")
            .<String>flatMap((post, out) -> Text.hashtags(post.f1, out::collect), Types.STRING)
            .keyBy(topic -> topic, Types.STRING)
            .window(TumblingEventTimeWindows.of(HOUR)).aggregate(new Count(), new Name())
            .windowAll(TumblingEventTimeWindows.of(HOUR)).aggregate(new Rank(), new Report())
            .sinkTo(new DiscardingSink<>()).setParallelism(1);
    }

    static final class Posts extends AbstractDeserializationSchema<Tuple2<Long, String>> {
        private transient PostReader reader;

        @Override
        public void open(InitializationContext context) {
            reader = new PostReader();
            Referee.joinAs("@source");
        }

        @Override
        public Tuple2<Long, String> deserialize(byte[] post) {
            reader.read(post);
            return Tuple2.of(reader.millis, reader.text);
        }
    }

    /** Moves the watermark as soon as an hour begins, so no result waits for a timer. */
    static final class Hourly implements WatermarkGenerator<Tuple2<Long, String>> {
        private long nextHour;

        @Override
        public void onEvent(Tuple2<Long, String> post, long millis, WatermarkOutput out) {
            if (millis >= nextHour) {
                nextHour = (millis / HOUR.toMillis() + 1) * HOUR.toMillis();
                out.emitWatermark(new Watermark(millis - 1));
            }
        }

        @Override
        public void onPeriodicEmit(WatermarkOutput out) {}
    }

    static final class Count implements AggregateFunction<String, long[], Long> {
        @Override public long[] createAccumulator() { return new long[1]; }
        @Override public long[] add(String topic, long[] count) { count[0]++; return count; }
        @Override public Long getResult(long[] count) { return count[0]; }
        @Override public long[] merge(long[] a, long[] b) { a[0] += b[0]; return a; }
    }

    static final class Name extends RichWindowFunction<Long, Tuple2<String, Long>, String, TimeWindow> {
        @Override
        public void open(OpenContext context) {
            Referee.joinAs("@counter");
        }

        @Override
        public void apply(String topic, TimeWindow hour, Iterable<Long> count, Collector<Tuple2<String, Long>> out) {
            out.collect(Tuple2.of(topic, count.iterator().next()));
        }
    }

    static final class Rank implements AggregateFunction<Tuple2<String, Long>, TopTen, TopTen> {
        @Override public TopTen createAccumulator() { return new TopTen(); }
        @Override public TopTen add(Tuple2<String, Long> topic, TopTen top) { return top.add(topic.f0, topic.f1); }
        @Override public TopTen getResult(TopTen top) { return top; }
        @Override public TopTen merge(TopTen a, TopTen b) { throw new UnsupportedOperationException("tumbling windows never merge"); }
    }

    static final class Report implements AllWindowFunction<TopTen, String, TimeWindow> {
        @Override
        public void apply(TimeWindow hour, Iterable<TopTen> top, Collector<String> out) {
            top.forEach(TopTen::report);
        }
    }
}
