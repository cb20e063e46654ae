package jar

import (
	"archive/zip"
	"encoding/json"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/spec"
)

// portKeys maps each setting that lists servers to the setting for their port.
var portKeys = map[string]string{
	"nimbus.seeds":                    "nimbus.thrift.port",
	"drpc.servers":                    "drpc.port",
	"storm.zookeeper.servers":         "storm.zookeeper.port",
	"transactional.zookeeper.servers": "transactional.zookeeper.port",
}

// forStorm returns settings in the form that Storm's validation takes. Gust also takes
// "a:1,b:1" for a list of servers, where Storm wants the hosts in a list and the port apart.
func forStorm(settings config.Values) spec.Config {
	converted := spec.Merge(spec.Config(settings))
	for key, portKey := range portKeys {
		var hosts []any
		for _, server := range settings.Reader().Strings(key) {
			if host, port, err := net.SplitHostPort(server); err == nil {
				server = host
				converted[portKey], _ = strconv.Atoi(port)
			}
			hosts = append(hosts, server)
		}
		if hosts != nil {
			converted[key] = hosts
		}
	}
	return converted
}

const confName = "storm.yaml"

func (s *session) confDir() string { return filepath.Join(s.dir, "conf") }

// classpath lets the program find its settings as the resource storm.yaml, unless a jar has one: Storm refuses two.
func (s *session) classpath() []string {
	jars := append([]string{s.Jar}, s.Jars...)
	if slices.ContainsFunc(jars, hasConf) {
		return jars
	}
	return append(jars, s.confDir())
}

func hasConf(jar string) bool {
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return false
	}
	defer func() { _ = archive.Close() }()
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == confName })
}

// stormOptions returns the JVM's properties that "storm jar" sets. The overrides go in storm.options, which
// Storm's submitter copies over a topology's settings. All other settings go in a file, so that no process
// list shows their secrets.
func (s *session) stormOptions(settings config.Values) ([]string, error) {
	var overrides []string
	given := forStorm(withoutMachine(s.Overrides))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value, err := jsonValue(given[key])
		if err != nil {
			return nil, err
		}
		overrides = append(overrides, url.QueryEscape(key+"="+value))
	}
	file := filepath.Join(s.confDir(), confName)
	if err := os.Mkdir(s.confDir(), 0o700); err != nil {
		return nil, err
	}
	text, err := json.Marshal(spec.Merge(spec.Config{"nimbus.seeds": []any{"127.0.0.1"}, "drpc.servers": []any{"127.0.0.1"}}, forStorm(settings)))
	if err != nil {
		return nil, err
	}
	return []string{
		"-Dstorm.jar=" + s.Jar, "-Dstorm.conf.file=" + file, "-Dstorm.options=" + strings.Join(overrides, ","),
		"-Dgust.log.level.org.apache.storm.security.auth.ClientAuthUtils=WARN", "-Dgust.log.level.org.apache.storm.validation=WARN",
		"-Dgust.log.level.org.apache.storm.StormSubmitter=OFF", // This logger repeats each refusal, with a stack trace.
	}, os.WriteFile(file, text, 0o600)
}

// jsonValue goes through [spec.Config], which keeps a whole float a float.
func jsonValue(value any) (string, error) {
	text, err := json.Marshal(spec.Config{"": value})
	return strings.TrimSuffix(strings.TrimPrefix(string(text), `{"":`), "}"), err
}

// machinePrefixes start the keys that describe this machine, or how it reaches the cluster.
var machinePrefixes = []string{"nimbus.", "drpc.", "ui.", "supervisor.", "logviewer.", "security.", "blobstore.", "storm.local."}

// withoutMachine returns the settings that may become a topology's. The rest would override the cluster's own.
func withoutMachine(settings config.Values) config.Values {
	own, kept := settings.OfTopology(), settings.Over(nil)
	maps.DeleteFunc(kept, func(key string, _ any) bool {
		return own[key] == nil && slices.ContainsFunc(machinePrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return kept
}
