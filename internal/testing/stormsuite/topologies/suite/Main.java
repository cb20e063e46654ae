package suite;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.Utils;

/** Submits one of the suite's topologies. Its arguments are the topology's name and the folder, which holds settings.yaml. */
public final class Main {
    static final int TIMEOUT_SECS = 4;

    private Main() {}

    public static void main(String[] args) throws Exception {
        Folder folder = new Folder(args[1]);
        Config conf = new Config();
        conf.setNumWorkers(2);
        conf.setMessageTimeoutSecs(TIMEOUT_SECS);
        Map<String, Object> settings = Utils.findAndReadConfigFile(folder.path() + "/settings.yaml");
        conf.putAll(settings);
        StormTopology topology = switch (args[0]) {
            case "core" -> core(folder, conf);
            case "state" -> merge(States.bolts(folder, conf), States.streams(folder));
            case "calls" -> merge(Batches.topology(folder, conf), Calls.plain(), Calls.linear());
            case "connectors" -> Connectors.topology(folder, conf);
            default -> throw new IllegalArgumentException("no topology is named " + args[0]);
        };
        StormSubmitter.submitTopology(args[0], conf, topology);
    }

    private static StormTopology core(Folder folder, Config conf) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("numbers", new Numbers(folder), 2);
        Groupings.add(builder, folder);
        Types.add(builder, folder, conf);
        Trees.add(builder, folder);
        Lifecycle.add(builder, folder, conf);
        Windows.add(builder, folder);
        builder.setBolt("python", new Python(), 2).shuffleGrouping("numbers");
        builder.setBolt("python-sink", Step.sink(folder, "shell")).shuffleGrouping("python");
        return builder.createTopology();
    }

    /** Joins what several of Storm's builders made, since each further topology costs two more workers. */
    private static StormTopology merge(StormTopology whole, StormTopology... parts) {
        for (StormTopology part : parts) {
            part.get_spouts().forEach(whole::put_to_spouts);
            part.get_bolts().forEach(whole::put_to_bolts);
        }
        return whole;
    }
}
