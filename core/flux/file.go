package flux

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
)

const maxFiles = 256

var topKeys = []string{
	"name", "config", "vars", "resources", "jars", "includes", "spouts", "bolts", "streams",
	"components", "workerHooks", "topologySource",
}

// load adds a file to the topology, and then its includes. With override, what
// it sets replaces what earlier files have set.
func (l *loader) load(path string, override bool) (*node, error) {
	text, err := l.read(path)
	if err != nil {
		return nil, err
	}
	p := &parser{file: path, placeholders: placeholders{}, vars: l.vars}
	root, err := p.parse(text)
	if err != nil {
		return nil, err
	}
	if !l.object(root, "a topology", topKeys...) {
		return nil, errors.Join(l.faults...)
	}
	for _, n := range p.unresolved {
		l.warnf(n, "%v", n.missing)
	}
	for name := range l.pairs(root.get("vars")) {
		l.vars.used[name.text] = true
	}
	l.add(root, override)

	l.open = append(l.open, resolve(".", path))
	defer func() { l.open = l.open[:len(l.open)-1] }()
	for _, include := range list(root.get("includes")) {
		if err := l.include(include); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (l *loader) add(root *node, override bool) {
	l.addJars(root.get("jars"))
	if n := root.get("topologySource"); n != nil && (override || l.source == nil) {
		l.source = n
	}
	for _, n := range list(root.get("workerHooks")) {
		l.hooks.put(cmp.Or(l.text(n.get("id")), strconv.Itoa(len(l.hooks.ids))), n, override)
	}
	if n := root.get("resources"); n != nil && len(l.open) > 0 {
		l.failf(n, "only the main file can name the resources")
	}
	if name := l.text(root.get("name")); name != "" && (override || l.name == "") {
		l.name = name
	}
	for key, value := range l.settings(root.get("config")) {
		if _, set := l.config[key]; override || !set {
			l.config[key] = value
		}
	}
	for _, n := range list(root.get("components")) {
		id := l.required(n, "id")
		if n.get("use") != nil || n.get("shell") != nil {
			l.failf(n, `%q belongs under "spouts" or "bolts": in Flux, "components" are Java objects`, id)
		} else {
			l.objects.put(id, n, override)
		}
	}
	for _, n := range list(root.get("spouts")) {
		l.declare(n, true, override)
	}
	for _, n := range list(root.get("bolts")) {
		l.declare(n, false, override)
	}
	l.streams = append(l.streams, list(root.get("streams"))...)
}

// An objectSet holds Java objects in the order in which their ids first came.
type objectSet struct {
	ids  []string
	byID map[string]*node
}

func (s *objectSet) put(id string, n *node, override bool) {
	if s.byID == nil {
		s.byID = map[string]*node{}
	}
	if s.byID[id] == nil {
		s.ids = append(s.ids, id)
	} else if !override {
		return
	}
	s.byID[id] = n
}

func (l *loader) settings(n *node) map[string]any {
	values := map[string]any{}
	for key, value := range l.pairs(n) {
		l.set(values, key, value)
	}
	return values
}

func (l *loader) set(values map[string]any, key, value *node) {
	values[key.text] = value.value()
	l.written = append(l.written, setting{key, values[key.text]})
}

// A setting is a key of the topology's or a component's config, with its value.
type setting struct {
	key   *node
	value any
}

// checkSettings runs after all files are read, since Java components read keys that Gust does not.
func (l *loader) checkSettings() {
	check := config.Check
	if l.firstJava() != nil {
		check = func(v config.Values) ([]string, error) {
			return java.CheckSettings(config.Values(java.AdaptSettings(spec.Config(v))))
		}
	}
	for _, s := range l.written {
		warnings, err := check(config.Values{s.key.text: s.value})
		if err = cmp.Or(config.CheckKey(s.key.text), err); err != nil {
			l.fail(s.key, err)
		}
		for _, warning := range warnings {
			l.warnf(s.key, "%s", warning)
		}
	}
}

func (l *loader) include(n *node) error {
	name, override := n.text, false
	if n.kind != yaml.ScalarNode && l.object(n, "an include", "file", "resource", "override") {
		name, override = l.required(n, "file"), l.flag(n.get("override"))
	}
	if name == "" {
		return nil
	}
	// Flux looks for a file in the working directory, and for a resource on the class path. Here the class path
	// is the folder of the including file, and then the jars.
	beside := filepath.Join(filepath.Dir(n.file), name)
	places := []string{name, beside}
	resource := l.flag(n.get("resource"))
	if resource || n.kind == yaml.ScalarNode && !filepath.IsAbs(name) {
		places = []string{beside, filepath.Join(filepath.Dir(n.file), "resources", name)}
	}
	var found, hint string
	if at := slices.IndexFunc(places, exists); at >= 0 {
		found = places[at]
	} else if resource {
		found, hint = l.findInJars(name), `, nor in a jar of --jars or "jars"`
	}
	l.files++
	switch {
	case found == "":
		missing := fmt.Errorf("the included file is neither %s nor %s%s", resolve(".", places[0]), resolve(".", places[1]), hint)
		return errors.Join(append(l.faults, n.withLine(missing))...) // An unreadable jar may be the cause.
	case slices.Contains(l.open, resolve(".", found)):
		return n.withLine(fmt.Errorf("%s includes itself", found))
	case l.files > maxFiles:
		return n.withLine(fmt.Errorf("a topology includes at most %d files", maxFiles))
	}
	_, err := l.load(found, override)
	return err
}
