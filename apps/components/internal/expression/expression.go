// Package expression runs expressions in the Expr language over the fields of a tuple.
//
// The Expr library parses an expression and checks its types. This package
// evaluates the checked tree, because the library's virtual machine does not suit
// tuples. It has no big integers, it lets integers wrap, and it finds a map's key
// by its Go type. It also counts a shared list once, however often a later step
// expands it.
//
// Invariants:
//   - Every value has one of the types that values.go lists. No value is changed
//     after it is built.
//   - An operation gives the right result, or fails. Only floats are rounded.
//   - An operation charges the budget before it allocates or loops. Where the size
//     of a result is not known before, it is a small multiple of the operands' size.
package expression

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nearest"
)

// An Expression is compiled once. Each task runs it on a [Machine] of its own.
type Expression struct {
	root node
	// reads holds the fields that it uses. They take the first slots of a machine.
	reads []string
	slots int
	// copies says that the whole expression is the name of a field.
	copies bool
}

// Compile compiles an expression for [Machine.Value].
func Compile(source string, fields []string) (*Expression, error) { return compile(source, fields) }

// CompileCondition compiles an expression for [Machine.Holds].
func CompileCondition(source string, fields []string) (*Expression, error) {
	return compile(source, fields, expr.AsBool())
}

func compile(source string, fields []string, options ...expr.Option) (_ *Expression, err error) {
	defer catch(&err)
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	declared := declaredNames(tree.Node)
	e, env := &Expression{}, types.Map{}
	for _, field := range fields {
		env[variable(field)] = types.Any
	}
	var unknown error
	bind := visitor(func(node *ast.Node) {
		field := fieldAt(*node, declared)
		switch {
		case field == "":
		case slices.Contains(fields, field):
			if !slices.Contains(e.reads, field) {
				e.reads = append(e.reads, field)
			}
			ast.Patch(node, &ast.IdentifierNode{Value: variable(field)})
		case !isVariable(field):
			unknown = cmp.Or(unknown, nearest.Unknown("field", field, fields))
		}
	})
	program, err := expr.Compile(source, append(options, expr.Env(env), expr.Patch(bind), expr.Optimize(false))...)
	if err = cmp.Or(unknown, err); err != nil {
		return nil, err
	}
	c := newCompiler(e.reads)
	e.root = c.compile(program.Node())
	e.slots = c.slots
	_, e.copies = program.Node().(*ast.IdentifierNode)
	return e, nil
}

// maxTerms bounds a tree as it is walked. The parser has a limit of its own, but
// it counts b once in a < b < c, and the tree holds b twice.
const maxTerms = 20_000

// declaredNames returns the names that are not fields. It fails on a call of an unknown function.
func declaredNames(root ast.Node) []string {
	declared, terms := []string{"$env"}, 0
	ast.Walk(&root, visitor(func(node *ast.Node) {
		terms++
		if terms > maxTerms {
			failf("the expression has too many terms")
		}
		switch n := (*node).(type) {
		case *ast.VariableDeclaratorNode:
			declared = append(declared, n.Name)
		case *ast.CallNode: // Built-in functions have nodes of their own.
			if callee, named := n.Callee.(*ast.IdentifierNode); named {
				check(nearest.Unknown("function", callee.Value, builtin.Names))
			}
		}
	}))
	return declared
}

// variable keeps a field called count or date from hiding the function of that name.
func variable(field string) string { return "." + field }

func isVariable(name string) bool { return name[0] == '.' }

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// fieldAt returns the field that a node names, as itself or as $env["its name"], or "".
func fieldAt(node ast.Node, declared []string) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(declared, n.Value) {
			return n.Value
		}
	case *ast.MemberNode:
		base, named := n.Node.(*ast.IdentifierNode)
		if name, constant := n.Property.(*ast.StringNode); constant && named && base.Value == "$env" {
			return name.Value
		}
	}
	return ""
}

// A Machine runs expressions, one at a time. Its zero value is ready for use.
type Machine struct {
	budget
	// slots hold the fields, the variables, and the items of the loops.
	slots []any
	// function names the built-in function that is running, for its errors.
	function string
	// pattern is the last regular expression that was compiled from a value.
	pattern     *regexp.Regexp
	patternSize int
}

// NextTuple renews the budget, which all the expressions for one tuple share.
func (m *Machine) NextTuple() { m.budget = budget{} }

// Value returns the result of an expression. field gives the tuple's fields.
func (m *Machine) Value(e *Expression, field func(name string) core.Value) (_ core.Value, err error) {
	if e.copies {
		return field(e.reads[0]), nil
	}
	defer m.finish(&err)
	defer catch(&err)
	result := m.run(e, field)
	m.chargeResult(result, 0)
	return core.ValueOf(m.export(result, false))
}

// Holds reports whether a condition is true. Null counts as false.
func (m *Machine) Holds(e *Expression, field func(name string) core.Value) (_ bool, err error) {
	defer m.finish(&err)
	defer catch(&err)
	result := m.run(e, field)
	return result != nil && truth(result), nil
}

func (m *Machine) run(e *Expression, field func(name string) core.Value) any {
	m.slots = slices.Grow(m.slots[:0], e.slots)[:e.slots]
	for i, name := range e.reads {
		m.slots[i] = imported(field(name).Any())
	}
	return e.root(m)
}

// finish releases the values of a run, and names the function that has failed, if one has.
func (m *Machine) finish(err *error) {
	clear(m.slots)
	if m.function != "" && *err != nil {
		*err = fmt.Errorf("%s: %w", m.function, *err)
	}
	m.function = ""
}

// A failure carries an error out of the recursion, as in text/template. It never leaves this package.
type failure struct{ error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// catch turns a failure into an error. Any other panic is a bug. It becomes an error too,
// since a tuple that causes it would otherwise be replayed for ever.
func catch(err *error) {
	switch p := recover().(type) {
	case nil:
	case failure:
		*err = p.error
	default:
		*err = fmt.Errorf("internal error: %v", p)
	}
}
