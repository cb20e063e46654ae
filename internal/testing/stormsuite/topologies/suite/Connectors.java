package suite;

import java.sql.Types;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.jdbc.bolt.JdbcInsertBolt;
import org.apache.storm.jdbc.bolt.JdbcLookupBolt;
import org.apache.storm.jdbc.common.Column;
import org.apache.storm.jdbc.common.ConnectionProvider;
import org.apache.storm.jdbc.common.HikariCPConnectionProvider;
import org.apache.storm.jdbc.mapper.SimpleJdbcLookupMapper;
import org.apache.storm.jdbc.mapper.SimpleJdbcMapper;
import org.apache.storm.kafka.bolt.KafkaBolt;
import org.apache.storm.kafka.bolt.mapper.FieldNameBasedTupleToKafkaMapper;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.redis.bolt.RedisLookupBolt;
import org.apache.storm.redis.bolt.RedisStoreBolt;
import org.apache.storm.redis.common.config.JedisPoolConfig;
import org.apache.storm.redis.common.mapper.RedisDataTypeDescription;
import org.apache.storm.redis.common.mapper.RedisLookupMapper;
import org.apache.storm.redis.common.mapper.RedisStoreMapper;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.ITuple;
import org.apache.storm.tuple.Values;

/** Reads the numbers from Kafka, looks them up in PostgreSQL and Redis, and writes to all three, with Storm's own connectors. */
final class Connectors {
    private Connectors() {}

    static StormTopology topology(Folder folder, Config conf) {
        String broker = (String) conf.get("suite.kafka");
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("kafka", new KafkaSpout<>(KafkaSpoutConfig.builder(broker, "in").setProp("group.id", "suite")
            .setOffsetCommitPeriodMs(500).build()), 2);
        builder.setBolt("parse", new Step((input, output, context) -> {
            String text = input.getStringByField("value");
            folder.record("kafka-spout", text);
            output.emit(new Values(Integer.valueOf(text), text, "out " + text));
        }, "n", "key", "message"), 2).shuffleGrouping("kafka");

        Properties producer = new Properties();
        producer.putAll(Map.of("bootstrap.servers", broker, "key.serializer", StringSerializer.class.getName(),
            "value.serializer", StringSerializer.class.getName()));
        builder.setBolt("kafka-out", new KafkaBolt<String, String>().withProducerProperties(producer).withTopicSelector("out")
            .withTupleToKafkaMapper(new FieldNameBasedTupleToKafkaMapper<>()), 2).shuffleGrouping("parse");

        ConnectionProvider postgres = new HikariCPConnectionProvider(new HashMap<>(Map.of("jdbcUrl", conf.get("suite.jdbc"),
            "maximumPoolSize", "1")));
        Column<Integer> n = new Column<>("n", Types.INTEGER);
        builder.setBolt("jdbc-lookup", new JdbcLookupBolt(postgres, "select square from squares where n = ?",
            new SimpleJdbcLookupMapper(new Fields("n", "square"), List.of(n))).withQueryTimeoutSecs(30), 2).shuffleGrouping("parse");
        builder.setBolt("jdbc-insert", new JdbcInsertBolt(postgres, new SimpleJdbcMapper(List.of(n, new Column<>("square", Types.INTEGER))))
            .withInsertQuery("insert into copies values (?, ?)").withQueryTimeoutSecs(30), 2).shuffleGrouping("jdbc-lookup");

        builder.setBolt("redis-lookup", new RedisLookupBolt(redis(conf), new Hash("names")), 2).shuffleGrouping("parse");
        builder.setBolt("redis-store", new RedisStoreBolt(redis(conf), new Hash("copies")), 2).shuffleGrouping("redis-lookup");
        return builder.createTopology();
    }

    static JedisPoolConfig redis(Config conf) {
        return new JedisPoolConfig.Builder().setHost("127.0.0.1").setPort((Integer) conf.get("suite.redis")).setTimeout(30_000).build();
    }

    private record Hash(String name) implements RedisLookupMapper, RedisStoreMapper {
        @Override
        public RedisDataTypeDescription getDataTypeDescription() {
            return new RedisDataTypeDescription(RedisDataTypeDescription.RedisDataType.HASH, name);
        }

        @Override
        public String getKeyFromTuple(ITuple tuple) {
            return tuple.getStringByField("key");
        }

        @Override
        public String getValueFromTuple(ITuple tuple) {
            return tuple.getStringByField("name");
        }

        @Override
        public List<Values> toTuple(ITuple input, Object value) {
            return List.of(new Values(getKeyFromTuple(input), value));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("key", "name"));
        }
    }
}
