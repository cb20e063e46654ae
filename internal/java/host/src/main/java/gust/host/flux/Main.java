package gust.host.flux;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.utils.Utils;

/**
 * Builds the Java objects of a Flux file, for the loader in core/flux.
 *
 * <p>The file's description is one line of JSON on standard input. The answer is JSON too. It goes to the file that the
 * argument names, since the user's classes may print.
 */
public final class Main {
    private Main() {
    }

    /** Answers one description, and ends the JVM. */
    public static void main(String[] args) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        Entry file = Entry.parse(input.readLine());
        var watcher = new Thread(() -> haltAtEnd(input), "gust-parent");
        watcher.setDaemon(true);
        watcher.start();
        Files.writeString(Path.of(args[0]), JSONValue.toJSONString(answer(file)));
        System.out.flush();
        Runtime.getRuntime().halt(0); // A constructor may have started threads.
    }

    private static Map<String, Object> answer(Entry file) {
        Base64.Encoder base64 = Base64.getEncoder();
        try {
            var wiring = new Wiring(file);
            return Map.of(
                "topology", base64.encodeToString(Utils.thriftSerialize(wiring.topology())),
                "groupings", wiring.groupings().stream().map(base64::encodeToString).toList());
        } catch (Fault fault) {
            return Map.of("fault", fault.getMessage());
        } catch (RuntimeException | LinkageError e) {
            return Map.of("fault", Fault.thrown(file, "building the topology", e).getMessage());
        }
    }

    /** Keeps a constructor that hangs from outliving the loader, which holds the input open. */
    private static void haltAtEnd(Reader input) {
        try {
            input.transferTo(Writer.nullWriter());
        } catch (IOException e) {
            System.err.println("the loader has gone: " + e);
        }
        Runtime.getRuntime().halt(1);
    }
}
