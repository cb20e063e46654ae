package flux

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 4 << 20
	// maxNodes and maxText apply after aliases have been expanded.
	maxNodes = 1 << 19
	maxText  = 4 * maxFileSize
	maxDepth = 64
)

// readText reads a file as UTF-8, unless a byte order mark names another encoding.
func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	return decodeText(path, f)
}

func decodeText(path string, r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("%s: the file is over the limit of %d MiB", path, maxFileSize>>20)
	}
	for i, line := range strings.Split(string(data), "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("%s:%d: this is not UTF-8: save the file in that encoding", path, i+1)
		}
	}
	return string(data), nil
}

// A parser turns one file into nodes.
type parser struct {
	file         string
	placeholders placeholders
	vars         *vars
	bangs        map[[2]int]bool // bangs is the result of findBangs, keyed by line and column.
	nodes, text  int
	unresolved   []*node
}

func (p *parser) parse(text string) (*node, error) {
	root, err := p.document(text)
	if err != nil {
		return nil, err
	}
	if err := p.defineVars(root); err != nil {
		return nil, err
	}
	n, err := p.convert(root, 0)
	if p.vars.filled > maxFileSize { // This is always an error, while a missing value may be only a warning.
		return nil, fmt.Errorf("%s: %w", p.file, errFilled)
	}
	return n, err
}

func (p *parser) document(text string) (root *yaml.Node, _ error) {
	text = p.placeholders.hide(text)
	p.bangs = findBangs(text)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s:1: the file is empty", p.file)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, p.syntaxError(err, text)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf(`%s:%d: a second YAML document begins: remove this "---"`, p.file, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// findBangs returns the positions of single exclamation marks. YAML reads one before a value as a tag and drops
// it, so "! ok" would become "ok".
func findBangs(text string) map[[2]int]bool {
	bangs := map[[2]int]bool{}
	for i, line := range strings.Split(text, "\n") {
		column := 0
		for at, r := range line {
			column++
			if r == '!' && !strings.HasPrefix(line[at+1:], "!") {
				bangs[[2]int{i + 1, column}] = true
			}
		}
	}
	return bangs
}

var (
	syntaxPlace = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// pasted lists the mistakes that come from editors and web pages. The parser's own errors for them mislead.
	pasted = []struct {
		pattern *regexp.Regexp
		cause   string
	}{
		{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
		{regexp.MustCompile(`(?m)^ *\t`), "the line is indented with a tab: use spaces"},
		{regexp.MustCompile(`(?m)^[ -]*(\w+:)?[\x{a0}\x{3000}]`), "the line has a non-breaking or full-width space: use a plain one"},
		{regexp.MustCompile(`(?m)^[ -]*\w+\x{ff1a}`), `the line has a full-width colon: use ": "`},
	}
)

func (p *parser) syntaxError(err error, text string) error {
	for _, mistake := range pasted {
		if at := mistake.pattern.FindStringIndex(text); at != nil {
			return fmt.Errorf("%s:%d: %s", p.file, 1+strings.Count(text[:at[0]], "\n"), mistake.cause)
		}
	}
	line, message := "1", err.Error()
	if match := syntaxPlace.FindStringSubmatch(message); match != nil {
		line, message = cmp.Or(match[1], line), message[len(match[0]):]
	}
	switch {
	case strings.Contains(message, "unknown anchor"): // This error comes with no line number.
		return fmt.Errorf("%s: %s: put text that begins with * in 'quotes'", p.file, message)
	case strings.Contains(message, "escape"), strings.Contains(message, "hexdecimal"):
		message += `: put text with \ in 'single quotes'`
	case strings.Contains(message, "mapping values"):
		message += `: check the indentation, and put text with ": " in 'quotes'`
	}
	return fmt.Errorf("%s:%s: %s", p.file, line, message)
}

// defineVars reads the key "vars" before the rest of the file. Each variable can use the variables before it.
func (p *parser) defineVars(root *yaml.Node) error {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		defaults := root.Content[i+1]
		if root.Content[i].Value != "vars" || defaults.Kind != yaml.MappingNode {
			continue
		}
		for j := 0; j < len(defaults.Content); j += 2 {
			name, value := defaults.Content[j].Value, defaults.Content[j+1]
			if value.Kind != yaml.ScalarNode {
				return fmt.Errorf("%s:%d: a variable is one value: put a list in 'quotes'", p.file, value.Line)
			}
			if value.Tag == "!!null" { // The variable is declared with no default.
				continue
			}
			if text, missing := p.placeholders.fill(value.Value, p.vars, p.file); missing == nil {
				p.vars.setDefault(name, text)
			}
		}
	}
	return nil
}

func (p *parser) convert(y *yaml.Node, depth int) (*node, error) {
	n := &node{file: p.file, line: y.Line, kind: y.Kind}
	p.nodes++
	if p.nodes > maxNodes || depth > maxDepth {
		return nil, n.withLine(fmt.Errorf("with its aliases, the file has over %d values or %d levels", maxNodes, maxDepth))
	}
	p.text += len(y.Value)
	if p.text > maxText {
		return nil, n.withLine(fmt.Errorf("with its aliases, the file has over %d MiB of text", maxText>>20))
	}
	switch {
	case y.Kind == yaml.AliasNode:
		return p.convert(y.Alias, depth+1)
	case p.bangs[[2]int{y.Line, y.Column}] || !strings.HasPrefix(y.Tag, "!!"):
		return nil, n.withLine(errors.New(`YAML takes a leading ! for a tag: put the text in 'quotes'`))
	case y.Kind == yaml.MappingNode:
		return n, p.fillMap(n, y, depth)
	case y.Kind == yaml.ScalarNode:
		return p.scalar(n, y, depth)
	}
	for _, child := range y.Content {
		item, err := p.convert(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.items = append(n.items, item)
	}
	return n, nil
}

func (p *parser) scalar(n *node, y *yaml.Node, depth int) (*node, error) {
	if y.Tag == "!!null" && y.Value != "NULL" { // "NULL" stays text, because tables use it to mark an empty cell.
		return nil, nil
	}
	n.quoted = y.Style != 0 && y.Tag == "!!str"
	n.text, n.missing = p.placeholders.fill(y.Value, p.vars, p.file)
	if n.missing != nil {
		p.unresolved = append(p.unresolved, n)
	}
	if !n.quoted && isToken(y.Value) {
		if items := asList(n.text); items != nil {
			setLine(items, y.Line)
			return p.convert(items, depth+1)
		}
	}
	return n, nil
}

func setLine(y *yaml.Node, line int) {
	y.Line, y.Column = line, 0
	for _, child := range y.Content {
		setLine(child, line)
	}
}

func (p *parser) fillMap(n *node, y *yaml.Node, depth int) error {
	var merged []*node
	seen := map[string]*node{}
	for i := 0; i < len(y.Content); i += 2 {
		key, keyErr := p.convert(y.Content[i], depth+1)
		value, err := p.convert(y.Content[i+1], depth+1)
		switch {
		case keyErr != nil || err != nil:
			return cmp.Or(keyErr, err)
		case !key.is(yaml.ScalarNode):
			return fmt.Errorf("%s:%d: a key must be a name", p.file, y.Content[i].Line)
		case y.Content[i].Tag == "!!merge":
			merged = append(merged, list(value)...)
		case seen[key.text] != nil:
			return key.withLine(fmt.Errorf(`%q is already set on line %d: is a "-" missing?`, key.text, seen[key.text].line))
		default:
			seen[key.text] = key
			n.put(key, value)
		}
	}
	for _, other := range merged {
		if other.kind != yaml.MappingNode {
			return other.withLine(errors.New("<< takes a map"))
		}
		for i, key := range other.keys {
			if seen[key.text] == nil {
				seen[key.text] = key
				n.put(key, other.items[i])
			}
		}
	}
	return nil
}
