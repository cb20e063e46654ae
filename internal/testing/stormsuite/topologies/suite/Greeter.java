package suite;

import java.sql.DriverManager;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Tuple;

/** The bolt of flux.yaml, which sets it up by a constructor, a property and a method. */
@SuppressWarnings("serial")
public final class Greeter extends BaseBasicBolt {
    private final Folder folder;
    private String greeting;
    private int factor;
    private int index;

    public Greeter(Folder folder) {
        this.folder = folder;
    }

    public void setGreeting(String text) {
        greeting = text;
    }

    public void multiplyBy(int number) {
        factor = number;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
        index = context.getThisTaskIndex();
        // The driver is not in the topology's jar.
        folder.record("stock-jars", DriverManager.drivers().map(driver -> driver.getClass().getName()).toList() + " at " + index);
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector output) {
        folder.record("flux", greeting + " " + input.getInteger(0) * factor + " at " + index);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
