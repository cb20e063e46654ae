package gust;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A bolt with keyed state, timers and queries, which only Gust can run. The topology must declare
 * the names of its states.
 */
public abstract class KeyedBolt extends Component {
    // The worker kills a child that passes its limits. These are checked first, so that only the call fails.
    private static final int MAX_MESSAGE = 16 << 20;
    private static final int MAX_TAG = 16 << 10;
    private static final long MAX_SECONDS = Long.MAX_VALUE / 1_000_000_000;

    /** Answers a query with a JSON value. It can read the key's state, and cannot change it or emit. */
    public interface Query {
        /** Called with the query's arguments. */
        Object answer(Object args) throws Exception;
    }

    /** Handles timers. */
    public interface TimerHandler {
        /** Called for each timer that is due, with its key in scope. */
        void handle(Timer timer) throws Exception;
    }

    private record Cached(List<?> key, Map<String, String> values) {}

    private static final Cached NO_KEY = new Cached(null, null);

    private final Map<String, Query> queries = new HashMap<>();
    private final Map<Object, Cached> slots = new HashMap<>();
    private TimerHandler timerHandler;
    private List<?> names; // null until the handshake
    private List<?> key;
    private State state;
    private Instant watermark;
    private List<Object> timers; // null outside a call

    /** Called for each tuple. Returning acks it and stores its changes. Throwing fails it, and changes nothing. */
    public abstract void process(Tuple tuple) throws Exception;

    /** Called every topology.tick.tuple.freq.secs, with no key in scope. */
    public void tick() throws Exception {}

    /** Answers the queries of one name. Call it before run. */
    public final void serve(String name, Query query) {
        checkNotRunning();
        queries.put(name, query);
    }

    /** Lets the bolt use timers. Call it before run. */
    public final void onTimer(TimerHandler handler) {
        checkNotRunning();
        timerHandler = handler;
    }

    private void checkNotRunning() {
        if (names != null) {
            throw new IllegalStateException("call serve and onTimer before run, such as in the constructor");
        }
    }

    /** Returns the values of the current key. */
    public final State state() {
        return state;
    }

    /** Returns the values of the fields that the input is grouped by, or null if no key is in scope. */
    public final List<?> key() {
        return key;
    }

    /** Returns the event time before which no more input is expected, or null before the first watermark. */
    public final Instant watermark() {
        return watermark;
    }

    /** Sets a timer for the current key. */
    public final void setTimer(Timer timer) {
        changeTimer(timer, false);
    }

    /** Removes a timer of the current key, if it is set. */
    public final void cancelTimer(Timer timer) {
        changeTimer(timer, true);
    }

    private void changeTimer(Timer timer, boolean cancel) {
        if (timerHandler == null || key == null || timers == null) {
            throw new IllegalStateException("a timer needs a handler from onTimer, and the key of a tuple or of another timer");
        }
        long seconds = timer.at().getEpochSecond();
        if (Math.abs(seconds) >= MAX_SECONDS || timer.tag().getBytes(UTF_8).length > MAX_TAG) {
            throw new IllegalArgumentException("a timer needs a time between the years 1678 and 2262, and a tag of at most " + MAX_TAG + " bytes");
        }
        long micros = seconds * 1_000_000 + timer.at().getNano() / 1000;
        timers.add(Map.of("at", micros, "tag", timer.tag(), "event_time", timer.eventTime(), "cancel", cancel));
    }

    @Override
    final Map<String, Object> greeting(Map<String, Object> hello, long pid) {
        if (!hello.containsKey("keyed")) {
            throw new IllegalStateException("a KeyedBolt needs its states declared in the topology, such as by state: [count]");
        }
        names = (List<?>) object(hello.get("keyed")).get("states");
        return Map.of("pid", pid, "keyed", Map.of("version", 1, "queries", queries.keySet(), "timers", timerHandler != null));
    }

    @Override
    final Map<String, Object> complete(Map<String, Object> emit) {
        if (timers == null || emit.get("need_task_ids").equals(true)) {
            throw new IllegalStateException("a KeyedBolt can emit only for a tuple, a timer or a tick, and cannot use needTasks");
        }
        return emit;
    }

    @Override
    final void handle(Map<String, Object> m) {
        Tuple input = Tuple.of(m);
        boolean isQuery = input.stream().equals("__query");
        Cached cached = find(m);
        key = cached.key();
        state = new State(names, cached.values(), isQuery);
        if (m.containsKey("watermark")) {
            watermark = instant(m.get("watermark"));
        }
        if (isQuery) {
            answer(queries.get(input.values().get(0)), input.values().get(1));
        } else {
            call(input);
        }
    }

    private Cached find(Map<String, Object> m) {
        ((List<?>) m.getOrDefault("drop", List.of())).forEach(slots::remove);
        if (!m.containsKey("key")) {
            return slots.getOrDefault(m.get("slot"), NO_KEY);
        }
        Cached loaded = new Cached(Collections.unmodifiableList((List<?>) m.get("key")), new HashMap<>());
        object(m.get("state")).forEach((name, value) -> loaded.values().put(name, Json.text(value)));
        if (m.containsKey("slot")) {
            slots.put(m.get("slot"), loaded);
        }
        return loaded;
    }

    private static Instant instant(Object micros) {
        return Instant.EPOCH.plus((Long) micros, ChronoUnit.MICROS);
    }

    private void call(Tuple input) {
        timers = new ArrayList<>();
        try {
            List<Object> values = input.values();
            switch (input.stream()) {
                case "__timer" -> timerHandler.handle(new Timer(instant(values.get(0)), (String) values.get(2), (Boolean) values.get(1)));
                case "__tick" -> tick();
                default -> process(input);
            }
            Map<String, Object> ack = new HashMap<>(state.changes());
            ack.putAll(Map.of("command", "ack", "id", input.id(), "timers", timers));
            reply(ack);
            state.commit();
        } catch (Exception e) {
            writeFailure(input.id(), e);
        }
        timers = null;
    }

    private void answer(Query query, Object args) {
        try {
            Map<String, Object> answer = new HashMap<>(Map.of("command", "answer"));
            answer.put("result", State.normalize(Json.parse(Json.text(query.answer(args))), "the answer", 0));
            reply(answer);
        } catch (Exception e) {
            write(Map.of("command", "answer", "msg", e.toString()));
        }
    }

    private void reply(Map<String, Object> message) {
        String text = Json.text(message);
        if (text.length() > MAX_MESSAGE) {
            throw new IllegalStateException("one call's changes, or an answer, take over " + (MAX_MESSAGE >> 20) + " MiB as JSON");
        }
        writeJson(text);
    }
}
