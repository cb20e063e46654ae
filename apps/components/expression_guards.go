package components

import (
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// A guard is a function that is put around a part of an expression, where the library alone
// would give a wrong result or take memory without limit. No user can write its name.
type guard struct {
	name string
	call func(b *budget, value any) (any, error)
}

var (
	reused    = guard{":reused", func(b *budget, value any) (any, error) { return value, b.fits(value) }}
	collected = guard{":collected", func(b *budget, value any) (any, error) { return value, b.collect(value) }}
	asKey     = guard{":key", func(_ *budget, value any) (any, error) { return mapKey(value), nil }}
	withKeys  = guard{":keys", func(_ *budget, value any) (any, error) { return withMapKeys(value), nil }}
	forString = guard{":string", func(_ *budget, value any) (any, error) { return stringArgument(value) }}
	forInt    = guard{":int", func(_ *budget, value any) (any, error) { return intArgument(value) }}
	forFloat  = guard{":float", func(_ *budget, value any) (any, error) { return floatArgument(value), nil }}
	forType   = guard{":type", func(_ *budget, value any) (any, error) { return typeArgument(value), nil }}
)

// argumentGuards lists, by built-in function, the guards of each argument.
var argumentGuards = map[string][][]guard{
	"map":     {1: {collected}},
	"sortBy":  {1: {collected}},
	"groupBy": {1: {collected, asKey}},
	"reduce":  {1: {reused}, 2: {reused}},
	"get":     {1: {asKey}},
	"string":  {0: {forString}},
	"int":     {0: {forInt}},
	"float":   {0: {forFloat}},
	"type":    {0: {forType}},
}

// budgetVariable holds the running machine's budget.
const budgetVariable = ":budget"

// guards returns the options that put the guards into an expression.
func guards() []expr.Option {
	options := []expr.Option{expr.Patch(visitor(addGuards))}
	for _, g := range []guard{reused, collected, asKey, withKeys, forString, forInt, forFloat, forType} {
		options = append(options, expr.Function(g.name, func(args ...any) (any, error) { return g.call(args[0].(*budget), args[1]) }))
	}
	return options
}

func addGuards(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		reused.wrap(&n.Value)
	case *ast.MemberNode:
		asKey.wrap(&n.Property)
	case *ast.BinaryNode:
		if _, isList := n.Right.(*ast.ArrayNode); n.Operator == "in" && !isList {
			asKey.wrap(&n.Left)
		}
	case *ast.BuiltinNode:
		for i, all := range argumentGuards[n.Name] {
			for _, g := range all {
				if i < len(n.Arguments) {
					g.wrap(&n.Arguments[i])
				}
			}
		}
		if n.Name == "fromPairs" {
			withKeys.wrap(node)
		}
	}
}

// wrap makes a node, or the body of a loop, pass its value through the guard.
func (g guard) wrap(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.StringNode, *ast.IntegerNode: // These need no guard, and a method's name must stay a constant.
		return
	case *ast.PredicateNode:
		node = &n.Node
	}
	// A node in the middle of a < b < c is visited twice.
	if slices.Contains(guardsAround(*node), g.name) {
		return
	}
	ast.Patch(node, &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: g.name},
		Arguments: []ast.Node{&ast.IdentifierNode{Value: budgetVariable}, *node},
	})
}

func guardsAround(node ast.Node) []string {
	call, ok := node.(*ast.CallNode)
	if !ok {
		return nil
	}
	callee, named := call.Callee.(*ast.IdentifierNode)
	if !named {
		return nil
	}
	return append(guardsAround(call.Arguments[1]), callee.Value)
}
