package gust.host.submit;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.storm.generated.AuthorizationException;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.ReadableBlobMeta;
import org.apache.storm.generated.SettableBlobMeta;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.generated.SubmitOptions;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.thrift.TBase;
import org.apache.storm.thrift.TException;
import org.apache.storm.utils.Utils;

/** A client of Nimbus that goes through the command. Unlike Storm's, it is safe for concurrent use. */
public class FrontNimbus extends Nimbus.Client {
    /** No program sets this key itself, so a configuration that has it is a copy of Utils.readStormConfig(). */
    private static final String DAEMON_KEY = "nimbus.thrift.threads";
    /** A program may well have set these to their default values on purpose. */
    private static final List<String> OFTEN_MEANT = List.of("topology.workers", "topology.message.timeout.secs");

    /** The generated methods send and then receive, and the whole call is made in the second step. */
    private final ThreadLocal<TBase<?, ?>> arguments = new ThreadLocal<>();

    /** Makes a client, which connects when it first needs to. */
    protected FrontNimbus() {
        super(null);
    }

    @Override
    protected final void sendBase(String method, TBase<?, ?> args) {
        arguments.set(args);
    }

    @Override
    protected final void receiveBase(TBase<?, ?> result, String method) throws TException {
        TBase<?, ?> args = arguments.get();
        arguments.remove();
        if (args instanceof Nimbus.getBlobMeta_args && result instanceof Nimbus.getBlobMeta_result meta && validating()) {
            // The command refuses topology.blobstore.map by name, but only if the submission gets that far.
            meta.set_success(new ReadableBlobMeta(new SettableBlobMeta(List.of()), 0));
        } else if (method.toLowerCase(Locale.ROOT).contains("blob")) {
            Command.current().tell("blob " + method);
            throw Failures.reported(new AuthorizationException(method + ": Gust does not have the blob store's calls"));
        } else {
            Front.call(method, args, result);
        }
    }

    private static boolean validating() {
        return StackWalker.getInstance().walk(frames -> frames.anyMatch(f -> f.getMethodName().equals("validateTopologyBlobStoreMap")));
    }

    @Override
    public void submitTopology(String name, String jar, String conf, StormTopology topology) throws TException {
        submitTopologyWithOpts(name, jar, conf, topology, null);
    }

    @Override
    public void submitTopologyWithOpts(String name, String jar, String conf, StormTopology topology, SubmitOptions options)
            throws TException {
        try {
            super.submitTopologyWithOpts(name, jar, withoutCopies(conf), topology, options);
        } catch (TException e) {
            throw Failures.reported(e);
        }
    }

    /** This machine's settings and Storm's defaults, such as a ZooKeeper on localhost, must not override the cluster's. */
    private static String withoutCopies(String conf) {
        if (conf == null || !conf.contains(DAEMON_KEY) || !(JSONValue.parse(conf) instanceof Map<?, ?> settings)) {
            return conf;
        }
        Map<String, Object> copied = Utils.readStormConfig();
        copied.keySet().removeAll(Utils.readCommandLineOpts().keySet());
        copied.forEach((key, value) -> {
            if (!OFTEN_MEANT.contains(key) && Objects.equals(JSONValue.parse(JSONValue.toJSONString(value)), settings.get(key))) {
                settings.remove(key);
            }
        });
        return JSONValue.toJSONString(settings);
    }
}
