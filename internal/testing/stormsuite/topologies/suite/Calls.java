package suite;

import java.util.Map;
import org.apache.storm.coordination.BatchOutputCollector;
import org.apache.storm.drpc.DRPCSpout;
import org.apache.storm.drpc.LinearDRPCTopologyBuilder;
import org.apache.storm.drpc.ReturnResults;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBatchBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Serves two DRPC functions: one wired by the topology itself, and one by the linear builder. */
@SuppressWarnings("serial")
final class Calls {
    private Calls() {}

    static StormTopology plain() {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("requests", new DRPCSpout("exclaim"));
        builder.setBolt("exclaim", new Step((input, output, context) ->
            output.emit(new Values(input.getString(0) + "!", input.getValue(1))), "result", "return-info"), 2).shuffleGrouping("requests");
        builder.setBolt("return", new ReturnResults(), 2).shuffleGrouping("exclaim");
        return builder.createTopology();
    }

    /** The function sums the numbers below its argument, in two stages that must each learn when a request is complete. */
    static StormTopology linear() {
        LinearDRPCTopologyBuilder builder = new LinearDRPCTopologyBuilder("sum");
        builder.addBolt(new Step((input, output, context) -> {
            for (int n = 0; n < Integer.parseInt(input.getString(1)); n++) {
                output.emit(new Values(input.getValue(0), n));
            }
        }, "id", "n"), 2);
        builder.addBolt(new Adder(), 3).fieldsGrouping(new Fields("id", "n"));
        builder.addBolt(new Adder(), 2).fieldsGrouping(new Fields("id"));
        return builder.createRemoteTopology();
    }

    private static final class Adder extends BaseBatchBolt<Object> {
        private transient BatchOutputCollector collector;
        private transient Object id;
        private int sum;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, BatchOutputCollector output, Object request) {
            collector = output;
            id = request;
        }

        @Override
        public void execute(Tuple input) {
            sum += input.getInteger(1);
        }

        @Override
        public void finishBatch() {
            collector.emit(new Values(id, sum));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("id", "n"));
        }
    }
}
