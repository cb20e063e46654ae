package suite;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The folder that a topology shares with the test. It uses nothing of Storm's, so code for any release can call it. */
public record Folder(String path) implements Serializable {
    /** The test lets input through in steps of so many numbers. */
    public static final int STEP = 20;

    private static final Set<String> RECORDED = ConcurrentHashMap.newKeySet();

    /** Returns the gate: spouts may emit the numbers below it. */
    public int gate() {
        return read("gate").stream().mapToInt(Integer::parseInt).max().orElse(0);
    }

    /** Adds a result. The test compares sets, so a repeat is left out. */
    public void record(String feature, Object value) {
        String line = feature + "\t" + value;
        if (!RECORDED.contains(line)) {
            append("results", line);
            RECORDED.add(line);
        }
    }

    /** Adds a line with one write, which neither another process nor a kill can split. */
    void append(String file, Object line) {
        try {
            Files.writeString(Path.of(path, file), line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    List<String> read(String file) {
        try {
            return Files.exists(Path.of(path, file)) ? Files.readAllLines(Path.of(path, file)) : List.of();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
