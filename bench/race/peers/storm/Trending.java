package race;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.kafka.spout.FirstPollOffsetStrategy;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * Each hour's top ten hashtags, by event time. Storm's windowed bolts would keep every tuple and close by a timer, so this
 * counts in maps, and each partition says when it has left an hour.
 */
final class Trending {
    private static final long HOUR = 3_600_000;
    private static final int PARTITIONS = 16;

    private Trending() {}

    static StormTopology define(String input, int tasks) {
        String[] address = input.split("/");
        var posts = new KafkaSpoutConfig.Builder<byte[], byte[]>(address[0], address[1])
            .setProp("key.deserializer", ByteArrayDeserializer.class).setProp("value.deserializer", ByteArrayDeserializer.class)
            .setProp("group.id", address[1]).setProp("isolation.level", "read_committed").setProp("max.poll.records", 10_000)
            .setOffsetCommitPeriodMs(1000).setFirstPollOffsetStrategy(FirstPollOffsetStrategy.EARLIEST)
            .setRecordTranslator(record -> new Values(record.partition(), record.value()), new Fields("partition", "post"))
            .build();
        var t = new TopologyBuilder();
        t.setSpout("posts", new KafkaSpout<>(posts), tasks);
        t.setBolt("parse", new Parse(), tasks).localOrShuffleGrouping("posts"); // each worker has one, so a partition keeps its order
        t.setBolt("count", new Count(), tasks).fieldsGrouping("parse", new Fields("topic")).allGrouping("parse", "ended");
        t.setBolt("rank", new Rank(tasks)).globalGrouping("count").globalGrouping("count", "ended").globalGrouping("count", "filler");
        return t.createTopology();
    }

    abstract static class Hourly extends BaseRichBolt {
        transient OutputCollector out;
        private final Map<Long, Integer> ends = new HashMap<>();

        @Override
        public void prepare(Map<String, Object> settings, TopologyContext context, OutputCollector out) {
            this.out = out;
            open(settings);
        }

        @Override
        public void execute(Tuple in) {
            handle(in);
            out.ack(in);
        }

        void open(Map<String, Object> settings) {}

        abstract void handle(Tuple in);

        boolean isEnd(Tuple in) {
            return in.getSourceStreamId().equals("ended");
        }

        /** Notes that one sender has left an hour, and reports whether all have. */
        boolean allEnded(long hour, int senders) {
            return ends.merge(hour, 1, Integer::sum) == senders;
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("hour", "topic", "count"));
            declarer.declareStream("ended", new Fields("hour"));
            declarer.declareStream("filler", new Fields());
        }
    }

    static final class Parse extends Hourly {
        private final long[] hours = new long[PARTITIONS];
        private transient PostReader reader;

        @Override
        void open(Map<String, Object> settings) {
            reader = new PostReader();
            Referee.joinAs("@source");
        }

        @Override
        void handle(Tuple in) {
            reader.read(in.getBinary(1));
            Long hour = reader.millis / HOUR;
            int partition = in.getInteger(0);
            if (hour > hours[partition]) { // a replayed post may be from an earlier hour
                if (hours[partition] != 0) {
                    out.emit("ended", in, new Values(hours[partition]));
                }
                hours[partition] = hour;
            }
            Text.hashtags(reader.text, topic -> out.emit(in, new Values(hour, topic, 1L)));
        }
    }

    static final class Count extends Hourly {
        private final Map<Long, Map<String, long[]>> hours = new HashMap<>();
        private int batchSize;

        @Override
        void open(Map<String, Object> settings) {
            batchSize = ((Number) settings.get("topology.producer.batch.size")).intValue();
            Referee.joinAs("@counter");
        }

        @Override
        void handle(Tuple in) {
            Long hour = in.getLong(0);
            if (!isEnd(in)) {
                hours.computeIfAbsent(hour, ignored -> new HashMap<>()).computeIfAbsent(in.getString(1), ignored -> new long[1])[0]++;
            } else if (allEnded(hour, PARTITIONS)) {
                hours.remove(hour).forEach((topic, count) -> out.emit(in, new Values(hour, topic, count[0])));
                out.emit("ended", in, new Values(hour));
                // A batch of tuples from another worker is delivered only when it is full, which would be an hour later.
                for (int i = 0; i < batchSize; i++) {
                    out.emit("filler", new Values());
                }
            }
        }
    }

    static final class Rank extends Hourly {
        private final Map<Long, TopTen> hours = new HashMap<>();
        private final int counters;

        Rank(int counters) {
            this.counters = counters;
        }

        @Override
        void handle(Tuple in) {
            if (in.size() == 0) {
                return;
            }
            Long hour = in.getLong(0);
            if (!isEnd(in)) {
                hours.computeIfAbsent(hour, ignored -> new TopTen()).add(in.getString(1), in.getLong(2));
            } else if (allEnded(hour, counters)) {
                hours.remove(hour).report();
            }
        }
    }
}
