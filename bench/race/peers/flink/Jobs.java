package race;

import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Submits a job to the local session cluster: FOLDER-OF-SETTINGS JOB INPUT TASKS. */
public final class Jobs {
    private Jobs() {}

    public static void main(String[] args) throws Exception {
        var env = StreamExecutionEnvironment.createRemoteEnvironment("127.0.0.1", 8081, GlobalConfiguration.loadConfiguration(args[0]));
        env.setParallelism(Integer.parseInt(args[3]));
        switch (args[1]) {
            case "words" -> Words.define(env, args[2]);
            case "trending" -> Trending.define(env, args[2]);
            case "nexmark" -> Nexmark.define(env, args[2]);
            default -> throw new IllegalArgumentException(args[1]);
        }
        env.executeAsync();
        System.exit(0);
    }
}
