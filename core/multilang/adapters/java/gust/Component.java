package gust;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/** What spouts and bolts for Gust, or Storm, share. It needs Java 17 and no library. */
public abstract class Component {
    /** How much a line of the log matters. */
    public enum Level { TRACE, DEBUG, INFO, WARN, ERROR }

    private final BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    private final FileOutputStream output = new FileOutputStream(FileDescriptor.out);
    private final Queue<Object> waiting = new ArrayDeque<>();

    Component() {}

    /** Called once, before all else. */
    public void open(Map<String, Object> conf, Map<String, Object> context) throws Exception {}

    /** Emits values on the default stream. */
    public final void emit(Object... values) {
        send(new Emit(Arrays.asList(values)));
    }

    /** Emits with options. It returns the ids of the tasks reached if asked to, or else null. */
    @SuppressWarnings("unchecked")
    public final List<Long> send(Emit emit) {
        Map<String, Object> message = complete(emit.message);
        write(message);
        if (message.get("need_task_ids").equals(false)) {
            return null;
        }
        if (message.get("task") instanceof Integer task) {
            return List.of(task.longValue());
        }
        // Tuples that were sent earlier come before the answer.
        Object answer;
        while (!((answer = read()) instanceof List)) {
            waiting.add(answer);
        }
        return (List<Long>) answer;
    }

    /** Writes to the worker's log. */
    public final void log(Level level, String text) {
        write(Map.of("command", "log", "msg", text, "level", level.ordinal()));
    }

    /** Reports a metric. */
    public final void metric(String name, Object value) {
        write(Map.of("command", "metrics", "name", name, "params", value));
    }

    /** Serves the worker until it closes the input, and then exits. */
    public final void run() throws Exception {
        System.setOut(System.err); // so that println cannot disturb the protocol
        Map<String, Object> hello = object(read());
        long pid = ProcessHandle.current().pid();
        Files.write(Path.of((String) hello.get("pidDir"), Long.toString(pid)), new byte[0]);
        write(greeting(hello, pid));
        open(object(hello.get("conf")), object(hello.get("context")));
        while (true) {
            handle(object(waiting.isEmpty() ? read() : waiting.remove()));
        }
    }

    abstract void handle(Map<String, Object> message) throws Exception;

    Map<String, Object> greeting(Map<String, Object> hello, long pid) {
        return Map.of("pid", pid);
    }

    /** Fails a tuple with an exception. */
    final void writeFailure(String id, Exception e) {
        if (e instanceof Reject) {
            write(Map.of("command", "fail", "id", id, "reject", true, "msg", String.valueOf(e.getMessage())));
        } else {
            report(e);
            write(Map.of("command", "fail", "id", id));
        }
    }

    final void report(Exception e) {
        StringWriter trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        write(Map.of("command", "error", "msg", trace.toString()));
    }

    Map<String, Object> complete(Map<String, Object> emit) {
        return emit;
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> object(Object value) {
        return (Map<String, Object>) value;
    }

    private Object read() {
        StringBuilder text = new StringBuilder();
        try {
            for (String line; !"end".equals(line = input.readLine()); text.append(line).append('\n')) {
                if (line == null) {
                    System.exit(0);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Json.parse(text.toString());
    }

    final void write(Map<String, ?> message) {
        writeJson(Json.text(message));
    }

    final void writeJson(String json) {
        byte[] data = (json + "\nend\n").getBytes(UTF_8);
        synchronized (output) {
            try {
                output.write(data);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
