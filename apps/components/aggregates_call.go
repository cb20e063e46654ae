package components

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	exprparser "github.com/expr-lang/expr/parser"

	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/internal/nearest"
)

// A call is what an aggregate computes: a function of a field, of an expression, or for count() of neither. It
// identifies the aggregate's state, whatever its name and its position in the list.
type call struct {
	Function   string `json:"function,omitempty"`
	Field      string `json:"field,omitempty"`
	Expression string `json:"expression,omitempty"`
	syntax     string // syntax is the expression's syntax tree, by which calls are compared.
}

// These are the kinds of cell that hold a set or a sketch. Any other function is a kind of its own.
const (
	countDistinct       = "count_distinct"
	approxCountDistinct = "approx_count_distinct"
	percentile          = "percentile"
	approxPercentile    = "approx_percentile"
)

var (
	functions = []string{
		"count", "sum", "avg", "min", "max", "first", "last",
		countDistinct, approxCountDistinct, "median", "approx_median", "p95", "approx_p95",
	}

	callForm       = regexp.MustCompile(`(?s)^\s*([\w.]+)\s*(?:\(\s*(.*?)\s*\))?\s*$`)
	percentileForm = regexp.MustCompile(`^(approx_)?p(\d+(?:\.\d+)?)$`)
	asksPercentile = regexp.MustCompile(`(?i)^\s*\w*(percentile|quantile)`)
)

// splitCall returns a call's function in its canonical form, and the text of its argument.
func splitCall(text string) (function, argument string, _ error) {
	parts := callForm.FindStringSubmatch(text)
	if asksPercentile.MatchString(text) {
		return "", "", errors.New("write a percentile as p95(size) or approx_p95(size), with any number from 0 to 100")
	}
	if parts == nil {
		return "", "", notACall(text)
	}
	function, argument = strings.ToLower(parts[1]), strings.TrimPrefix(parts[2], "*")
	if function == "median" || function == "approx_median" {
		function = strings.Replace(function, "median", "p50", 1)
	}
	if p := percentileForm.FindStringSubmatch(function); p != nil {
		percent, _ := strconv.ParseFloat(p[2], 64)
		if percent > 100 {
			return "", "", fmt.Errorf("%s: a percentile is from 0 to 100, such as p99.9", parts[1])
		}
		return p[1] + "p" + strconv.FormatFloat(percent, 'f', -1, 64), argument, nil
	}
	if !slices.Contains(functions, function) {
		return "", "", nearest.Unknown("function", parts[1], functions)
	}
	return function, argument, nil
}

func notACall(text string) error {
	return fmt.Errorf("want a function of a field or an expression, such as sum(size), not %q; quote one that has a comma, and combine aggregates in a map after them", text)
}

// kind returns what the call's cell holds and, for a percentile, which one it is.
func (c call) kind() (kind string, percent float64) {
	p := percentileForm.FindStringSubmatch(c.Function)
	if p == nil {
		return c.Function, 0
	}
	percent, _ = strconv.ParseFloat(p[2], 64)
	return p[1] + percentile, percent
}

// String returns the call as it is written in a file. A call with no function is a field that a table keeps.
func (c call) String() string {
	if c.Function == "" {
		return c.Field
	}
	return c.Function + "(" + c.Field + c.Expression + ")"
}

func (c call) equals(other call) bool { return c.Function == other.Function && c.sameArgument(other) }

func (c call) sameArgument(other call) bool {
	return c.Field == other.Field && c.syntax == other.syntax
}

// renamed returns a call that equals c once its fields have their new names. It is used only for comparisons.
func (c call) renamed(newNames map[string]string) call {
	return call{Function: c.Function, Field: cmp.Or(newNames[c.Field], c.Field), syntax: syntaxOf(c.Expression, newNames)}
}

// syntaxOf describes an expression's syntax tree, in which spaces do not count. It gives fields their new names.
func syntaxOf(source string, newNames map[string]string) string {
	tree, err := exprparser.Parse(source)
	if err != nil || checkTerms(tree.Node) != nil {
		return source
	}
	declared, _ := declaredNames(tree.Node) // Only a compiled expression is ever stored.
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		if field := fieldAt(*node, declared); field != "" && !isVariable(field) {
			*node = &ast.IdentifierNode{Value: variable(cmp.Or(newNames[field], field))}
		}
	}))
	return ast.Dump(tree.Node)
}

// isWritten reports whether a text is a way to write c. It works even if the input no longer has c's fields.
func (c call) isWritten(text string) bool {
	if text == c.String() {
		return true
	}
	function, argument, err := splitCall(text)
	return err == nil && function == c.Function && (c.equals(call{Function: function, Field: argument}) || c.equals(call{Function: function, syntax: syntaxOf(argument, nil)}))
}

// An aggregate is a call with a name. As in SQL, it skips nulls.
type aggregate struct {
	call
	name     string
	compiled *expression // compiled is nil unless the call has an expression.
}

func parseAggregates(given registry.Pairs, at *registry.Site) ([]aggregate, error) {
	var all []aggregate
	for _, p := range given {
		a, err := parseAggregate(p.Value, at.Fields)
		if err != nil {
			return nil, optionError("aggregates", "%s: %w", p.Name, err)
		}
		a.name = p.Name
		all = append(all, a)
	}
	return all, nil
}

func parseAggregate(text string, fields []string) (a aggregate, _ error) {
	function, argument, err := splitCall(text)
	a.Function = function
	switch {
	case err != nil:
		return a, err
	case slices.Contains(fields, argument), argument == "" && function == "count": // A name such as user-agent is a field, if the input has it.
		a.Field = argument
		return a, nil
	case argument == "":
		return a, nearest.Unknown("field", argument, fields)
	case strings.HasPrefix(strings.ToLower(argument), "distinct "):
		return a, fmt.Errorf("write count_distinct(%s) to count different values", strings.TrimSpace(argument[len("distinct "):]))
	}
	e, err := compile(argument, fields)
	switch {
	case err != nil && strings.Index(argument, ")") < strings.Index(argument, "("):
		return a, notACall(text)
	case err != nil:
		return a, err
	case e.copies != "":
		a.Field = e.copies
	case e.result == reflect.Bool && slices.Contains([]string{"count", "sum", "avg"}, function):
		return a, fmt.Errorf("its argument is true or false: to count the tuples for which it is true, write 'sum(%s ? 1 : 0)'", argument)
	default:
		a.Expression = argument
		a.syntax = syntaxOf(argument, nil)
		a.compiled = e
	}
	return a, nil
}
