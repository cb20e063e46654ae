package components

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	exprfile "github.com/expr-lang/expr/file"
	exprparser "github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nearest"
)

// An expression is compiled once, and run by each task on a machine of its own.
type expression struct {
	program  *vm.Program
	reads    map[string]string // reads maps each variable to the field that it stands for.
	compares []comparison
	copies   string       // copies is set if the whole expression is just this field's name.
	result   reflect.Kind // result is the result's kind, as far as the checker can tell.
}

// variable returns the variable's name for a field. The prefix keeps a field called count or date from hiding
// the function of that name.
func variable(field string) string { return "." + field }

func isVariable(name string) bool { return strings.HasPrefix(name, ".") }

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func compile(source string, fields []string, options ...expr.Option) (*expression, error) {
	tree, err := exprparser.Parse(source)
	if err != nil {
		return nil, err
	}
	if err := checkTerms(tree.Node); err != nil {
		return nil, err
	}
	declared, err := declaredNames(tree.Node)
	e := &expression{reads: map[string]string{}, copies: fieldAt(tree.Node, declared)}
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) { e.compares = append(e.compares, comparisonsAt(*node, declared)...) }))
	env := types.Map{budgetVariable: types.Any}
	for _, field := range fields {
		env[variable(field)] = types.Any
	}
	bind := visitor(func(node *ast.Node) {
		field := fieldAt(*node, declared)
		if slices.Contains(fields, field) {
			e.reads[variable(field)] = field
			ast.Patch(node, &ast.IdentifierNode{Value: variable(field)})
		} else if field != "" && !isVariable(field) { // A node in the middle of a < b < c is visited twice.
			err = cmp.Or(err, nearest.Unknown("field", field, fields))
		}
	})
	options = append(options, expr.Env(env), expr.Patch(bind))

	// The guards hide types from the library's checker, so it sees the expression without them first.
	checked, compileErr := expr.Compile(source, options...)
	if err = cmp.Or(err, compileErr); err != nil {
		return nil, err
	}
	if ast.Find(checked.Node(), isEnv) != nil {
		return nil, errors.New(`$env takes only a field's name in quotes, as in $env["user-agent"]`)
	}
	e.result = checked.Node().Type().Kind()
	e.program, err = expr.Compile(source, append(options, guards()...)...)
	return e, err
}

// maxTerms limits a tree as it is walked. The parser has a limit of its own, but it counts b once in a < b < c,
// and the tree holds b twice.
const maxTerms = 20_000

func checkTerms(root ast.Node) (err error) {
	tooMany, terms := errors.New("the expression has too many terms"), 0
	defer func() {
		if recover() != nil { // The library has no other way to end a walk early.
			err = tooMany
		}
	}()
	ast.Walk(&root, visitor(func(*ast.Node) {
		terms++
		if terms > maxTerms {
			panic(tooMany)
		}
	}))
	return nil
}

// declaredNames returns the names that are not fields. It fails on a call of an unknown function.
func declaredNames(root ast.Node) (declared []string, err error) {
	declared = []string{"$env"}
	ast.Walk(&root, visitor(func(node *ast.Node) {
		switch n := (*node).(type) {
		case *ast.VariableDeclaratorNode:
			declared = append(declared, n.Name)
		case *ast.CallNode: // Built-in functions have nodes of their own.
			if callee, named := n.Callee.(*ast.IdentifierNode); named {
				err = cmp.Or(err, nearest.Unknown("function", callee.Value, builtin.Names))
			}
		}
	}))
	return declared, err
}

// fieldAt returns the field that a node names, as itself or as $env["its name"], or "".
func fieldAt(node ast.Node, declared []string) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(declared, n.Value) {
			return n.Value
		}
	case *ast.MemberNode:
		if name, constant := n.Property.(*ast.StringNode); constant && isEnv(n.Node) {
			return name.Value
		}
	}
	return ""
}

func isEnv(node ast.Node) bool {
	id, ok := node.(*ast.IdentifierNode)
	return ok && id.Value == "$env"
}

// A machine runs expressions, one at a time. Its zero value is ready for use.
type machine struct {
	vm      vm.VM
	env     map[string]any
	budget  budget
	bigInts bigInts
}

// run returns an expression's result in the library's own types.
func (m *machine) run(e *expression, field func(name string) core.Value) (any, error) {
	if m.env == nil {
		m.env = map[string]any{budgetVariable: &m.budget}
		m.bigInts = bigInts{}
	}
	m.budget = budget{}
	clear(m.bigInts)
	for variable, name := range e.reads {
		m.env[variable] = m.bigInts.imported(field(name).Any())
	}
	for _, c := range e.compares {
		if err := c.check(m.env); err != nil {
			return nil, err
		}
	}
	result, err := m.vm.Run(e.program, m.env)
	if fault, ok := errors.AsType[*exprfile.Error](err); ok {
		// Use only the message, without the library's drawing of the source.
		err = errors.New(strings.ReplaceAll(fault.Message, fmt.Sprintf("%T", bigInt{}), "an integer beyond 64 bits"))
	}
	return result, err
}

// nilError matches the library's errors about an operand or an argument that is nil.
var nilError = regexp.MustCompile(`<nil>|\bis nil\b`)

// value returns an expression's result as a tuple holds it.
func (m *machine) value(e *expression, field func(name string) core.Value) (core.Value, error) {
	if e.copies != "" {
		return field(e.copies), nil
	}
	result, err := m.run(e, field)
	if err == nil {
		err = m.budget.fits(result)
	}
	if err != nil {
		return core.Value{}, err
	}
	if len(m.bigInts) > 0 {
		result = exported(result)
	}
	return core.ValueOf(result)
}
