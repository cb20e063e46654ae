package config

import (
	"math"

	"github.com/gust-stream/gust/internal/settings"
)

// A key is a setting that Gust reads. The part that reads it may check it further.
type key struct {
	name string
	// fallback is the built-in default, or nil if there is none or it depends on others.
	fallback any
	check    check
}

// A check reads a key, so that the reader notes what is wrong with it.
type check func(r *Reader, name string)

// engineKey is a key that the engine reads. It has the engine's own default and check.
func engineKey[T any](k settings.Key[T]) key {
	return key{k.Name, k.Default, func(r *Reader, _ string) { k.Read(&r.parser) }}
}

func whole(low, high int) check { return func(r *Reader, name string) { r.Int(name, 0, low, high) } }

func text(r *Reader, name string)    { r.String(name, "") }
func names(r *Reader, name string)   { r.Strings(name) }
func seconds(r *Reader, name string) { r.Seconds(name, 0) }
func boolean(r *Reader, name string) { r.Bool(name, false) }
func ports(r *Reader, name string)   { r.Ports(name, nil) }
func bounds(r *Reader, name string)  { r.Range(name) }
func mapping(r *Reader, name string) { r.StringMap(name) }

var (
	port         = whole(0, math.MaxUint16)
	optionalPort = whole(-1, math.MaxUint16)
	count        = whole(1, math.MaxInt32)
	countOrZero  = whole(0, math.MaxInt32)
)

// keys lists every setting that Gust reads, by name.
var keys = []key{
	{"blobstore.dir", nil, text},

	{"drpc.bind", "127.0.0.1", host},
	{"drpc.direct", true, boolean},
	{"drpc.direct.bind", "127.0.0.1", host},
	{"drpc.direct.ports", nil, ports},
	{"drpc.http.port", 3774, optionalPort},
	{"drpc.invocations.port", 3773, optionalPort},
	{"drpc.max.concurrent", 256, count},
	{"drpc.max_buffer_size", 1 << 20, count},
	{"drpc.port", 3772, optionalPort},
	{"drpc.queue.size", 1024, count},
	{"drpc.request.timeout.secs", 30, seconds},
	{"drpc.servers", nil, names},
	{"drpc.watch.interval.ms", 250, count},
	{"drpc.watch.max.watchers", 10_000, count},
	{"drpc.watch.max.watches", 256, count},
	{"drpc.watch.trusted", nil, names},
	{"drpc.watchable", true, boolean},

	{"logviewer.cleanup.age.mins", 10080, count},
	{"logviewer.max.per.worker.logs.size.mb", 100, count},
	{"logviewer.port", 8000, port},

	{"nimbus.bind", "127.0.0.1", host},
	{"nimbus.http.port", nil, optionalPort},
	{"nimbus.inbox.jar.expiration.secs", 3600, seconds},
	{"nimbus.seeds", []string{"127.0.0.1"}, seeds},
	{"nimbus.supervisor.timeout.secs", 5, seconds},
	{"nimbus.task.launch.secs", 120, seconds},
	{"nimbus.task.timeout.secs", 10, seconds},
	{"nimbus.thrift.port", 6627, port},
	{"nimbus.upload.max.mb", 1024, count},

	{"security.allow.unauthenticated", false, boolean},
	{"security.dir", nil, text},

	{"storm.local.dir", "gust-local", text},
	{"storm.local.hostname", nil, host},
	{"storm.log.dir", nil, text},
	{"storm.zookeeper.auth.payload", nil, text},
	{"storm.zookeeper.port", 2181, port},
	{"storm.zookeeper.root", "/", text},
	{"storm.zookeeper.servers", nil, seeds},
	{"storm.zookeeper.session.timeout", 5000, whole(1000, math.MaxInt32)},
	{"storm.zookeeper.ssl.enable", false, boolean},
	{"storm.zookeeper.ssl.hostnameVerification", true, boolean},
	{"storm.zookeeper.ssl.keystore.password", nil, text},
	{"storm.zookeeper.ssl.keystore.path", nil, text},
	{"storm.zookeeper.ssl.truststore.password", nil, text},
	{"storm.zookeeper.ssl.truststore.path", nil, text},

	{"supervisor.bind", "127.0.0.1", host},
	{"supervisor.slots.ports", []int{6700, 6701, 6702, 6703}, ports},
	{"supervisor.worker.start.timeout.secs", 120, seconds},
	{"supervisor.worker.timeout.secs", 30, seconds},

	engineKey(settings.Ackers),
	{"topology.autoscale.tasks", "off", bounds},
	{"topology.autoscale.tasks.per.worker", 4, count},
	{"topology.autoscale.window.secs", 60, whole(1, 86400)},
	{"topology.autoscale.workers", "off", bounds},
	{"topology.classpath", nil, names},
	engineKey(settings.TreesExpire),
	{"topology.environment", nil, mapping},
	engineKey(settings.Guarantee),
	engineKey(settings.MaxRetries),
	// A Java topology may also have Storm's 0, which means no limit.
	{settings.KeyMaxSpoutPending, settings.MaxSpoutPending.Default, countOrZero},
	{"topology.max.task.parallelism", nil, count},
	engineKey(settings.MessageTimeout),
	{"topology.name", nil, text},
	{"topology.shellbolt.max.pending", 1024, count},
	engineKey(settings.AllowRewind),
	engineKey(settings.CacheMB),
	engineKey(settings.CheckpointInterval),
	engineKey(settings.CheckpointStore),
	engineKey(settings.Drops),
	engineKey(settings.Renames),
	{"topology.subprocess.start.timeout.secs", nil, seconds},
	{"topology.subprocess.state.cache.mb", 64, countOrZero},
	{"topology.subprocess.stateless", false, boolean},
	{"topology.subprocess.timeout.secs", nil, seconds},
	{"topology.tasks", nil, count},
	engineKey(settings.Tick),
	{"topology.worker.childopts", nil, names},
	{"topology.worker.gc.childopts", nil, names},
	{"topology.worker.max.heap.size.mb", nil, whole(16, math.MaxInt32)},
	{"topology.workers", 1, count},

	{"transactional.zookeeper.port", nil, port},
	{"transactional.zookeeper.root", nil, text},
	{"transactional.zookeeper.servers", nil, seeds},

	{"ui.allowed.hosts", nil, names},
	{"ui.host", "127.0.0.1", text},
	{"ui.port", 8080, port},

	{"worker.childopts", nil, names},
	{"worker.gc.childopts", nil, names},
	{"worker.heap.memory.mb", nil, count},
}

// ofTopologies are a topology's keys that do not start with "topology.".
var ofTopologies = []string{
	"drpc.direct", "drpc.direct.bind", "drpc.direct.ports", "drpc.max.concurrent", "drpc.watchable",
	"transactional.zookeeper.port", "transactional.zookeeper.root", "transactional.zookeeper.servers",
	"worker.childopts", "worker.gc.childopts", "worker.heap.memory.mb",
}

// folders are the keys whose values are paths.
var folders = []string{"blobstore.dir", "security.dir", "storm.local.dir", "storm.log.dir", "topology.state.checkpoint.store"}

// successors are the keys that do the job of one of Storm's that would be missed.
var successors = map[string]string{"nimbus.host": "nimbus.seeds"}

// internal are keys that Gust sets for itself.
var internal = []string{"drpc.functions", "storm.id"}

// stormSections are the first words of Storm's keys, beyond [sections].
var stormSections = []string{
	"backpressure", "blacklist", "client", "dev", "java", "logs", "logviewer", "pacemaker",
	"resource", "scheduler", "task", "transactional", "zmq",
}
