package gust.host;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.Logger;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.BasicMDCAdapter;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/**
 * The host's SLF4J provider. It keeps each record's level and logger for the worker's log, and starts much sooner than Log4j.
 *
 * <p>The property gust.log.level sets the level, and gust.log.level.PREFIX that of the loggers under a prefix.
 */
public final class Logs implements SLF4JServiceProvider {
    /** Where records go. */
    interface Sink {
        void write(Level level, String logger, String text);
    }

    private static final String LEVEL = "gust.log.level";
    private static final int MAX_CAUSES = 100;
    /** At INFO, these loggers repeat what Gust reports itself, or print whole configurations. */
    private static final List<String> QUIET = List.of(
        "org.apache.storm.shade.", "org.apache.storm.StormSubmitter", "org.apache.storm.utils.NimbusClient",
        "org.apache.storm.validation.");

    private static volatile Sink sink = Logs::print;

    private final Map<String, Logger> loggers = new ConcurrentHashMap<>();
    private final IMarkerFactory markers = new BasicMarkerFactory();
    private final MDCAdapter mdc = new BasicMDCAdapter();

    /** Sends records to a sink, in place of standard error. */
    static void redirect(Sink to) {
        sink = to;
    }

    /** Describes an exception in a line, with its first cause: Storm wraps most in a RuntimeException. */
    static String summary(Throwable error) {
        Throwable first = error;
        for (int depth = 0; first.getCause() != null && depth < MAX_CAUSES; depth++) {
            first = first.getCause();
        }
        String summary = error.toString().contains(first.toString()) ? error.toString() : error + ", caused by " + first;
        boolean missing = first instanceof ClassNotFoundException || first instanceof NoClassDefFoundError;
        return missing ? summary + " (put its library in the jar, or name that with --jars)" : summary;
    }

    static String stackTrace(Throwable error) {
        var text = new StringWriter();
        error.printStackTrace(new PrintWriter(text));
        return text.toString().stripTrailing();
    }

    static void print(Level level, String logger, String text) {
        String time = LocalTime.now().format(DateTimeFormatter.ofPattern("HH:mm:ss.SSS"));
        System.err.println(time + " " + level + " " + logger + ": " + text);
    }

    static boolean hasOwnLevels() {
        return System.getProperties().stringPropertyNames().stream().anyMatch(name -> name.startsWith(LEVEL));
    }

    /** Returns the least level that a logger shows, as a number. */
    static int levelOf(String logger) {
        for (String prefix = logger; !prefix.isEmpty(); prefix = prefix.substring(0, Math.max(0, prefix.lastIndexOf('.')))) {
            String level = System.getProperty(LEVEL + "." + prefix);
            if (level != null) {
                return parse(level);
            }
        }
        return QUIET.stream().anyMatch(logger::startsWith) ? Level.WARN.toInt() : parse(System.getProperty(LEVEL, "INFO"));
    }

    private static int parse(String level) {
        return level.equalsIgnoreCase("OFF") ? Integer.MAX_VALUE : Level.valueOf(level.toUpperCase(Locale.ROOT)).toInt();
    }

    @Override
    public ILoggerFactory getLoggerFactory() {
        return name -> loggers.computeIfAbsent(name, Named::new);
    }

    @Override
    public IMarkerFactory getMarkerFactory() {
        return markers;
    }

    @Override
    public MDCAdapter getMDCAdapter() {
        return mdc;
    }

    @Override
    public String getRequestedApiVersion() {
        return "2.0.99";
    }

    @Override
    public void initialize() {
        // Only the fields need to be set up, and they already are.
    }

    private static final class Named extends LegacyAbstractLogger {
        private static final long serialVersionUID = 1;
        private final int least;

        Named(String name) {
            this.name = name;
            least = levelOf(name);
        }

        @Override
        public boolean isTraceEnabled() {
            return least <= Level.TRACE.toInt();
        }

        @Override
        public boolean isDebugEnabled() {
            return least <= Level.DEBUG.toInt();
        }

        @Override
        public boolean isInfoEnabled() {
            return least <= Level.INFO.toInt();
        }

        @Override
        public boolean isWarnEnabled() {
            return least <= Level.WARN.toInt();
        }

        @Override
        public boolean isErrorEnabled() {
            return least <= Level.ERROR.toInt();
        }

        @Override
        protected String getFullyQualifiedCallerName() {
            return null;
        }

        @Override
        protected void handleNormalizedLoggingCall(Level level, Marker marker, String pattern, Object[] args, Throwable error) {
            String text = String.valueOf(MessageFormatter.basicArrayFormat(pattern, args));
            sink.write(level, name, error == null ? text : text + "\n" + stackTrace(error));
        }
    }
}
