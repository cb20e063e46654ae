//go:build heavy

package stormsuite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// keys is Numbers.KEYS in Java.
const keys = 5

// topologies are in the order of the table. The first feature of each records a line for every number,
// since a worker is killed at the sight of one.
var topologies = []topology{
	{"core", startPlain, slices.Concat(groupings, values, trees, lifecycle, windows)},
	{"state", startPlain, states},
	{"calls", startCalls, calls},
	{"connectors", startConnectors, connectors},
	{"flux", startFlux, []feature{
		{name: "flux", title: "Flux's own submitter", compared: "A file with Java classes, references, properties, methods and a custom grouping",
			want: all(each("hello %d at %d", func(n int) []any { return []any{3 * n, n % 3} }),
				each("hello %d at %d", func(n int) []any { return []any{3 * n, (n + 1) % 3} }))},
		{name: "stock-jars", title: "`--jars` from Storm's own client", compared: "Each task finds a class of the extra jar",
			want: fixed("[org.postgresql.Driver] at 0", "[org.postgresql.Driver] at 1", "[org.postgresql.Driver] at 2")},
	}},
	{"old", startOld, []feature{
		{name: "old", title: "Code compiled against storm-core 1.2.4", compared: "The task that gets each tuple", want: at(byKey)},
	}},
}

var groupings = []feature{
	{name: "shuffle", title: "Shuffle grouping", compared: "Every tuple arrives, and every task gets some", want: spread},
	{name: "none", title: "None grouping", compared: "Every tuple arrives, and every task gets some", want: spread},
	{name: "local", title: "Local-or-shuffle grouping", compared: "Every tuple stays in its worker", want: each("%d stayed", number)},
	{name: "fields", title: "Fields grouping", compared: "The task that gets each tuple, by Storm's hash", want: at(byKey)},
	{name: "global", title: "Global grouping", compared: "The first task gets every tuple", want: at(task(0))},
	{name: "all", title: "All grouping", compared: "Every task gets every tuple", want: all(at(task(0)), at(task(1)), at(task(2)))},
	{name: "direct", title: "Direct grouping", compared: "The task that gets each tuple", want: at(func(n int) int { return n % 3 })},
	{name: "partial", title: "Partial key grouping", compared: "A hot key goes to both of its two tasks, and to no other",
		want: all(each("%d", number), fixed("first", "second"))},
	{name: "custom", title: "`CustomStreamGrouping`", compared: "The two tasks that get each tuple",
		want: all(at(func(n int) int { return n % 3 }), at(func(n int) int { return (n + 1) % 3 }))},
	{name: "emit", title: "The result of `emit`", compared: "The tasks that it names",
		want: each("%d to %s", func(n int) []any { return []any{n, []string{"[0, 1]", "[1, 2]", "[0, 2]"}[n%3]} })},
}

var values = []feature{
	{name: "types", title: "Java's value types", compared: "Class and value in both workers, for 13 kinds: `Integer` and `Long` stay what they were",
		want: inBoth("(Integer:%[1]d Long:%[1]d Short:%[1]d Byte:%[1]d Float:%[1]d.5 Double:%[1]d.25 Boolean:true String:é风%[1]d [%[1]d, -1] null "+
			"BigInteger:%[1]d (Integer:%[1]d Long:%[1]d) HashMap:{n=%[1]d})", number)},
	{name: "kryo", title: "A Kryo serializer", compared: "The value in both workers",
		want: inBoth("(Point:Point[x=%d, y=%d])", func(n int) []any { return []any{n, -n} })},
	{name: "own-kryo", title: "A component's own Kryo registration", compared: "The value in both workers", want: inBoth("(Label:#%d)", number)},
	{name: "unserializable", title: "A value that cannot be serialized", compared: "It arrives within its worker", want: each("%d", number)},
	{name: "shell", title: "`ShellBolt`", compared: "What a Python script on Storm's `storm.py` emits",
		want: each("[%d, %d, K%d]", func(n int) []any { return []any{n, n * n, n % keys} })},
}

var trees = []feature{
	{name: "ack", title: "`ack`", compared: "The spout hears of each whole tree", want: each("%d acked", number)},
	{name: "fail", title: "`fail`", compared: "A failure two bolts down reaches the spout before the time-out", want: each("%d failed", number)},
	{name: "anchors", title: "Several anchors", compared: "One failure fails both trees", want: each("%d failed", number)},
	{name: "unanchored", title: "No anchor", compared: "A failure leaves the tree alone", want: each("%d acked", number)},
	{name: "timeout", title: "Message time-out", compared: "A dropped tuple fails, and not early", want: each("%d timed out", number), late: true},
	{name: "reset", title: "`resetTimeout`", compared: "A tuple that is held for over two time-outs is acked", want: each("%d acked", number), late: true},
}

var lifecycle = []feature{
	{name: "error", title: "`reportError`", compared: "Nimbus gives the error under its component", fetch: purposeErrors,
		want: fixed("watcher: java.lang.IllegalStateException: reported on purpose"), late: true},
	{name: "ticks", title: "Tick tuples", compared: "Their source, stream and value, in each task and after each kill", want: ticks},
	{name: "activation", title: "`activate` and `deactivate`", compared: "The calls, and no `nextTuple` between them", finish: (*run).pause,
		want: fixed("activated", "deactivated", "activated again"), late: true},
	{name: "task-hook", title: "Task hooks", compared: "The calls for each emit, execute, ack and fail",
		want: all(fixed("spoutFail"), each("emit %d", number), each("spoutAck %d", number),
			each("boltExecute %d", number), each("boltAck %d", number), each("boltFail %d", number))},
	{name: "worker-hook", title: "Worker hooks", compared: "Bolts see the resource that the hook set in each new worker", want: each("%d hello", number)},
	{name: "shutdown", title: "`close`, `cleanup` and `shutdown`", compared: "The calls when the topology is killed", last: true,
		want: fixed("spout closed", "bolt cleaned up", "spout's hook cleaned up", "bolt's hook cleaned up", "worker hook shut down")},
	{name: "context", title: "`TopologyContext`", compared: "Each tuple's source, stream and fields",
		want: each("%d from watched/default [n, key] to watcher", number)},
	{name: "settings", title: "Settings", compared: "A topology's, a component's own, and `topology.worker.childopts`",
		want: fixed("spout: of the topology", "bolt: of the bolt", "JVM: given")},
	{name: "metrics", title: "Storm's metrics API", compared: "A counter, a gauge and an `IMetric`: in Storm's consumer, and in Gust's page for Prometheus",
		fetch: func(r *run) []string { return r.system.metrics(r) }, late: true,
		want: fixed("suitecounter 7", fmt.Sprint("suitegauge ", lastGate), "suiteold 42")},
}

// Windows.java turns each number into tuples at the offsets 10, 110, 90, 150, 130 and 900.
var windows = []feature{
	{name: "tumbling", title: "Tumbling count window", compared: "The contents of each window", want: holding("10, 110, 90", "150, 130, 900")},
	{name: "sliding", title: "Sliding count window", compared: "The contents of each window", want: holding("10, 110, 90, 150", "90, 150, 130, 900")},
	{name: "event-time", title: "Event-time window", compared: "The contents of each window, from tuples out of order", want: holding("10, 90", "110, 150, 130")},
	{name: "join", title: "`JoinBolt`", compared: "The rows of a left join",
		want: all(each("[a%[1]d, b%[1]d]", number), each("[a%[1]d, d%[1]d]", number), each("[c%d, null]", number))},
}

var states = []feature{
	{name: "streams", title: "Streams API", compared: "The output of `filter`, `repartition`, `flatMap` and `map`", want: func(gate int) (lines []string) {
		for n := 0; n < gate; n += 2 {
			lines = append(lines, fmt.Sprint("#", n), fmt.Sprint("#", n+1000))
		}
		return lines
	}},
	{name: "streams-state", title: "`updateStateByKey`", compared: "No acked tuple is missing from the state",
		want: eachGate(keys, func(key, gate int) string { return fmt.Sprintf("k%d below %d", key, gate) })},
	{name: "state", title: "`KeyValueState`", compared: "No acked tuple is missing, and no count is below the truth. Only Storm needs Redis for it",
		want: eachGate(keys, func(key, gate int) string { return fmt.Sprintf("[k%d, %d, %d]", key, gate, gate/keys) })},
	{name: "persistent-window", title: "Persistent window", compared: "No acked tuple is missing from the window",
		want: eachGate(1, func(_, gate int) string { return fmt.Sprint("below ", gate) })},
}

var calls = []feature{
	{name: "trident", title: "Trident, sent by stock `StormSubmitter`", compared: "The tuples of a transactional spout", want: each("%d", number)},
	{name: "opaque", title: "Trident's opaque state", compared: "Exact counts in Redis", fetch: hash("counts"), want: totals(func(int) int { return 1 })},
	{name: "transactional", title: "Trident's transactional state", compared: "Exact sums in Redis", fetch: hash("sums"), want: totals(func(n int) int { return n })},
	{name: "trident-drpc", title: "Trident's DRPC stream", compared: "The answer of a query over the counts",
		fetch: func(r *run) []string { return r.call("total", "k0 k3 absent k4") },
		want:  func(gate int) []string { return []string{fmt.Sprintf("[[%d]]", 3*gate/keys)} }},
	{name: "drpc", title: "`DRPCSpout` and `ReturnResults`", compared: "The answer",
		fetch: func(r *run) []string { return r.call("exclaim", strconv.Itoa(r.gate)) },
		want:  func(gate int) []string { return []string{fmt.Sprint(gate, "!")} }},
	{name: "linear", title: "`LinearDRPCTopologyBuilder`", compared: "The answer of two stages of batch bolts",
		fetch: func(r *run) []string { return r.call("sum", strconv.Itoa(r.gate)) },
		want:  func(gate int) []string { return []string{fmt.Sprint(gate * (gate - 1) / 2)} }},
}

var connectors = []feature{
	{name: "kafka-spout", title: "storm-kafka-client: `KafkaSpout`", compared: "The messages that it reads from a broker", want: each("%d", number)},
	{name: "kafka-offsets", title: "storm-kafka-client: offsets", compared: "What the group has committed", fetch: committed,
		want: fixed(strconv.Itoa(lastGate)), late: true},
	{name: "kafka-bolt", title: "storm-kafka-client: `KafkaBolt`", compared: "Keys and values in the topic", fetch: topicOut, want: each("%[1]d: out %[1]d", number)},
	{name: "jdbc", title: "storm-jdbc, with the driver from `--jars`", compared: "Rows in PostgreSQL, after a lookup and an insert",
		fetch: func(r *run) []string { return r.postgres.Query("select distinct n, square from copies") },
		want:  each("%d|%d", func(n int) []any { return []any{n, n * n} })},
	{name: "redis", title: "storm-redis", compared: "A hash in Redis, after a lookup and a store", fetch: hash("copies"), want: each("%[1]d name%[1]d", number)},
}

// A computation gives the lines that the numbers below a gate must lead to.
type computation = func(gate int) []string

func number(n int) []any { return []any{n} }

// each gives one line for each number.
func each(format string, args func(n int) []any) computation {
	return func(gate int) (lines []string) {
		for n := range gate {
			lines = append(lines, fmt.Sprintf(format, args(n)...))
		}
		return lines
	}
}

func fixed(lines ...string) computation { return func(int) []string { return lines } }

func all(parts ...computation) computation {
	return func(gate int) (lines []string) {
		for _, part := range parts {
			lines = append(lines, part(gate)...)
		}
		return lines
	}
}

var spread = all(each("%d", number), fixed("task 0", "task 1", "task 2"))

// at gives each number with the index of the task that gets it.
func at(index func(n int) int) computation {
	return each("%d at %d", func(n int) []any { return []any{n, index(n)} })
}

func task(index int) func(int) int { return func(int) int { return index } }

// byKey is the choice among three tasks by Java's hash of a list that holds the number's key.
func byKey(n int) int {
	hashCode := 0
	for _, c := range fmt.Sprint("k", n%keys) {
		hashCode = 31*hashCode + int(c)
	}
	return (31 + hashCode) % 3
}

func inBoth(format string, args func(int) []any) computation {
	return all(each(format+" at 0", args), each(format+" at 1", args))
}

func holding(first, second string) computation {
	return all(each("[%d, ["+first+"]]", number), each("[%d, ["+second+"]]", number))
}

// eachGate gives a line for each key and each gate so far.
func eachGate(keys int, line func(key, gate int) string) computation {
	return func(last int) (lines []string) {
		for gate := step; gate <= last; gate += step {
			for key := range keys {
				lines = append(lines, line(key, gate))
			}
		}
		return lines
	}
}

// totals gives each key with the sum of a function over its numbers.
func totals(term func(n int) int) computation {
	return func(gate int) (lines []string) {
		for key := range keys {
			sum := 0
			for n := key; n < gate; n += keys {
				sum += term(n)
			}
			lines = append(lines, fmt.Sprintf("k%d %d", key, sum))
		}
		return lines
	}
}

func ticks(last int) (lines []string) {
	for gate := step; gate <= last; gate += 2 * step {
		for index := range 2 {
			lines = append(lines, fmt.Sprintf("__system -1 __tick [1] at %d after %d", index, gate))
		}
	}
	return lines
}

// purposeErrors leaves out the errors of other components, which a kill may cause.
func purposeErrors(r *run) []string {
	return slices.DeleteFunc(r.errors(), func(line string) bool { return !strings.Contains(line, "on purpose") })
}
