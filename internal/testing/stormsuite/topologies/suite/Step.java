package suite;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;

/** A basic bolt whose work is a lambda. */
@SuppressWarnings("serial")
class Step extends BaseBasicBolt {
    interface Work extends Serializable {
        void run(Tuple input, BasicOutputCollector output, TopologyContext context);
    }

    interface Describer extends Serializable {
        Object describe(Tuple input, TopologyContext context);
    }

    private final Work work;
    private final Map<String, Fields> streams = new HashMap<>();
    private transient TopologyContext context;

    Step(Work work, String... fields) {
        this.work = work;
        streams.put(Utils.DEFAULT_STREAM_ID, new Fields(fields));
    }

    /** Returns a bolt that records one result for each tuple. */
    static Step sink(Folder folder, String feature, Describer describer) {
        return new Step((input, output, context) -> folder.record(feature, describer.describe(input, context)));
    }

    /** Returns a bolt that records each tuple's values. */
    static Step sink(Folder folder, String feature) {
        return sink(folder, feature, (input, context) -> new ArrayList<>(input.getValues()));
    }

    Step withStream(String name, String... fields) {
        streams.put(name, new Fields(fields));
        return this;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext taskContext) {
        context = taskContext;
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector output) {
        work.run(input, output, context);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        streams.forEach((name, fields) -> declarer.declareStream(name, name.equals("direct"), fields));
    }
}
